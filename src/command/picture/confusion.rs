//! Draws a confusion matrix as shaded cells, with each class's recall beside its row.

use super::canvas::{Anchor, Area, Canvas, LINE_HEIGHT, Text};
use super::{Color, Panel};
use tangentprop::Confusion;

const GAP: f32 = 10.0;
const RECALL_WIDTH: f32 = 80.0;
/// The cells of a small matrix grow until it is about this wide.
const LEAST_WIDTH: f32 = 300.0;
const LEAST_CELL: f32 = 34.0;

pub struct ConfusionGrid<'a> {
    pub confusion: &'a Confusion,
    /// The classes to draw, by number and name. Any others share one last column.
    pub classes: Vec<(usize, String)>,
}

impl ConfusionGrid<'_> {
    fn columns(&self) -> Vec<&str> {
        let others = (self.classes.len() < self.confusion.classes().len()).then_some("(others)");
        self.classes.iter().map(|(_, name)| name.as_str()).chain(others).collect()
    }

    /// The side of a cell, which has room for any count.
    fn cell(&self) -> f32 {
        let totals = self.classes.iter().map(|&(class, _)| self.confusion.totals()[class].to_string());
        (Text::COUNT.widest(totals) + GAP).max(LEAST_CELL).max(LEAST_WIDTH / self.columns().len() as f32).ceil()
    }

    /// Whether the columns' names must be turned to fit.
    fn has_upright_names(&self) -> bool {
        Text::LABEL.widest(self.columns()) + GAP > self.cell()
    }

    /// The room for names to the left of the cells and above them.
    fn margins(&self) -> [f32; 2] {
        let names = (Text::LABEL.widest(self.columns()) + GAP).ceil();
        [LINE_HEIGHT + names, LINE_HEIGHT + if self.has_upright_names() { names } else { LINE_HEIGHT }]
    }
}

impl Panel for ConfusionGrid<'_> {
    fn size(&self) -> [f32; 2] {
        let ([left, above], cell) = (self.margins(), self.cell());
        [left + self.columns().len() as f32 * cell + RECALL_WIDTH, above + self.classes.len() as f32 * cell]
    }

    fn draw(&self, canvas: &mut Canvas, corner: [f32; 2]) {
        let (columns, cell, margins) = (self.columns(), self.cell(), self.margins());
        let [left, top] = [0, 1].map(|axis| corner[axis] + margins[axis]);
        let size = [columns.len(), self.classes.len()].map(|count| count as f32 * cell);
        let (right, above) = (left + size[0] + RECALL_WIDTH, top - LINE_HEIGHT / 2.0);
        canvas.text("predicted", [left + size[0] / 2.0, corner[1] + GAP], Anchor::Middle, Text::NOTE);
        canvas.text("true", [corner[0] + GAP, top + size[1] / 2.0], Anchor::Upright, Text::NOTE);
        canvas.text("recall", [right, above], Anchor::End, Text::NOTE);
        let is_upright = self.has_upright_names();
        for (column, name) in columns.iter().enumerate() {
            let x = left + (column as f32 + 0.5) * cell;
            match is_upright {
                true => canvas.text(name, [x, top - GAP - Text::LABEL.width(name) / 2.0], Anchor::Upright, Text::LABEL),
                false => canvas.text(name, [x, above], Anchor::Middle, Text::LABEL),
            }
        }
        for (row, &(truth, ref name)) in self.classes.iter().enumerate() {
            let (y, total) = (top + (row as f32 + 0.5) * cell, self.confusion.totals()[truth]);
            let recall = self.confusion.recall(truth).map_or("–".into(), |recall| format!("{:.1}%", 100.0 * recall));
            canvas.text(name, [left - GAP, y], Anchor::End, Text::LABEL);
            canvas.text(&recall, [right, y], Anchor::End, Text::NOTE);
            let mut counts: Vec<_> =
                self.classes.iter().map(|&(class, _)| self.confusion.count(truth, class)).collect();
            counts.resize(columns.len(), total - counts.iter().sum::<usize>());
            for (column, count) in counts.into_iter().enumerate() {
                let area = Area { corner: [left + column as f32 * cell, y - cell / 2.0], size: [cell; 2] };
                if count > 0 {
                    // The root makes rare mistakes visible, and the cap keeps dark text legible.
                    let depth = 0.65 * (count as f64 / total as f64).sqrt();
                    canvas.fill(area, Color::signed(if column == row { -depth } else { depth }));
                    canvas.text(&count.to_string(), area.at([0.5; 2]), Anchor::Middle, Text::COUNT);
                }
                canvas.frame(area, Color::FAINT);
            }
        }
        canvas.frame(Area { corner: [left, top], size }, Color::GREY);
    }
}
