//! Small problems of awkward sizes that between them run every kernel.

use crate::backend::gpu::{Gpu, Tile};
use crate::backend::largest_gap;
use crate::diagnostics::random;
use crate::*;

const EXAMPLES: usize = 37;

pub(super) struct Case {
    pub kernel: &'static str,
    pub name: String,
    pub gap: Gap,
}

/// Computes the relative error of a device's results against the reference.
type Gap = Box<dyn Fn(&Device) -> Result<f64>>;

/// Arrays that are each compared on their own scale.
type Arrays = Vec<Vec<f64>>;

#[derive(Default)]
struct Cases(Vec<Case>);

impl Cases {
    fn compare(
        &mut self,
        kernel: &'static str,
        name: impl ToString,
        run: impl Fn(&Device) -> Result<Arrays> + 'static,
    ) {
        let gap = Box::new(move |device: &Device| Ok(largest_gap(&run(device)?, &run(&Device::reference())?)));
        self.0.push(Case { kernel, name: name.to_string(), gap });
    }

    /// Makes the last case use this tile for all its products, with none of them fused.
    fn in_tiles(&mut self, tile: Tile) {
        self.change_device(move |device| device.clone().with_tile(tile));
    }

    /// Makes the last case launch its workgroups as a 2D grid, as a launch of more than 65,535 must.
    fn in_rows(&mut self) {
        self.change_device(|device| device.with_gpu(Gpu::with_short_rows));
    }

    fn change_device(&mut self, change: impl Fn(&Device) -> Device + 'static) {
        let case = self.0.pop().expect("there is a last case");
        self.0.push(Case { gap: Box::new(move |device| (case.gap)(&change(device))), ..case });
    }

    /// Adds a neighbour search with `own` tangents for each query and `others` for each example. It has more examples
    /// than a page or a shortlist holds.
    fn search(&mut self, kernel: &'static str, name: &str, [own, others]: [usize; 2]) {
        let planes = |count: usize, tangents: usize| {
            let data = Dataset::unlabelled(random((count, 53), count).view())?;
            if tangents == 0 { Ok(data) } else { data.with_tangents(random((count, tangents, 53), count + 1).view()) }
        };
        let gap =
            Box::new(move |device: &Device| neighbors::kernel_gap(device, planes(5, own)?, planes(1301, others)?));
        self.0.push(Case { kernel, name: name.into(), gap });
    }
}

fn images() -> Result<Dataset> {
    Dataset::classes(random((EXAMPLES, 7, 9, 2), 1).view(), (0..EXAMPLES).map(|at| at % 5))
}

fn large_images() -> Result<Dataset> {
    Dataset::classes(random((5, 41, 33, 3), 1).view(), (0..5).map(|at| at % 3))
}

fn table(inputs: usize, outputs: usize, tangents: usize) -> Result<Dataset> {
    long_table(EXAMPLES, inputs, outputs, tangents)
}

fn long_table(rows: usize, inputs: usize, outputs: usize, tangents: usize) -> Result<Dataset> {
    let data = Dataset::values(random((rows, inputs), 2).view(), random((rows, outputs), 3).view())?;
    if tangents == 0 { Ok(data) } else { data.with_tangents(random((rows, tangents, inputs), 4).view()) }
}

fn with_slopes(outputs: usize, tangents: usize, unknown: f32) -> Result<Dataset> {
    let slopes =
        random((EXAMPLES, tangents, outputs), 5).mapv(|slope| if slope.abs() < unknown { f32::NAN } else { slope });
    table(11, outputs, tangents)?.with_slopes(slopes.view())
}

/// About half of the values are unknown.
fn partly_known() -> Result<Dataset> {
    let y = random((EXAMPLES, 6), 3).mapv(|value| if value < 0.0 { f32::NAN } else { value });
    Dataset::values(random((EXAMPLES, 11), 2).view(), y.view())?.with_dydx(random((EXAMPLES, 6, 11), 6).view())
}

/// About half of the weights are 0.
fn weighted(data: Dataset) -> Result<Dataset> {
    data.with_weights(random(EXAMPLES, 7).mapv(|weight| weight.max(0.0)).view())
}

fn encoder(device: &Device) -> Result<Encoder> {
    let settings = Autoencoder {
        hidden: vec![19, 6],
        epochs: Some(2),
        batch: 16,
        learning_rate: Some(1e-3),
        ..Default::default()
    };
    settings.fit(images()?, device)
}

fn flat<'a, T: Copy + Into<f64> + 'a>(values: impl IntoIterator<Item = &'a T>) -> Vec<f64> {
    values.into_iter().map(|&value| value.into()).collect()
}

/// Trains for `steps` steps, and then returns each tensor's gradient and the terms of the objective.
fn gradient(trainer: Trainer, data: Dataset, steps: usize) -> Result<Arrays> {
    let rows: Vec<usize> = (0..data.len()).rev().collect();
    let mut stepper = trainer.stepper(data)?;
    (0..steps).try_for_each(|step| stepper.step(Batch::Rows(&rows[step..]), 0.01))?;
    let (terms, gradient) = stepper.gradient(Batch::Rows(&rows))?;
    let mut rest = &gradient[..];
    let sizes: Vec<usize> = stepper.model()?.layers().flat_map(|(weights, bias)| [weights.len(), bias.len()]).collect();
    let tensors = sizes.into_iter().map(|size| rest.split_off(..size).expect("a whole gradient").to_vec());
    Ok(tensors.chain([terms.fit, terms.penalty, terms.objective].map(|term| vec![term])).collect())
}

pub(super) fn all() -> Vec<Case> {
    let mut cases = Cases::default();
    macro_rules! case {
        ($kernel:literal, $name:expr, |$device:ident| $result:expr) => {
            cases.compare($kernel, $name, move |$device| Ok(vec![flat(&$result)]))
        };
        ($kernel:literal, $name:expr, $data:expr, $steps:literal, $($method:ident $arguments:tt).+) => {
            cases.compare($kernel, $name, move |device| {
                gradient(Trainer::new(device).hidden([22]).$($method $arguments).+, $data?, $steps)
            })
        };
    }
    let everything = || Transform::parse_list("image,gain,offset,noise").expect("known names");
    let untrained = |data: &Dataset| Trainer::new(&Device::cpu()).hidden([70]).stepper(data)?.model();
    let moved = |device: &Device, list| Transformations::of(&images()?, device).augment(&Transform::parse_list(list)?);

    case!("gather", "rows of a table", |device| moved(device, "")?);
    case!("image_tangents", "every built-in tangent", |device| Transformations::of(&images()?, device)
        .tangents(&everything())?);
    case!("warp", "affine and elastic", |device| moved(device, "shift,rotate,scale,shear,elastic")?);
    case!("perturb", "thicken, gain, offset and noise", |device| moved(device, "thicken,gain,offset,noise")?);
    case!("forward", "prediction", |device| untrained(&images()?)?.on(device).predict(images()?)?.values());
    case!("forward", "Jacobian of 3 inputs", |device| untrained(&table(3, 9, 0)?)?
        .on(device)
        .jacobian(table(3, 9, 0)?)?);
    case!("cotangents", "Jacobian of 5 outputs", |device| untrained(&images()?)?.on(device).jacobian(images()?)?);
    case!("fused_weight_grad", "a linear model", table(67, 35, 0), 0, hidden([]));
    for activation in Activation::ALL {
        case!("backward", format!("{activation}, 3 tangents"), table(11, 6, 3), 0, activation(activation));
    }
    case!("fused_layer", "two hidden layers, forward form", table(11, 6, 3), 1, hidden([45, 22]));
    case!("fused_layer", "two hidden layers, reverse form", with_slopes(1, 9, 0.0), 1, hidden([45, 22]));
    case!("backward", "no tangents", images(), 0, seed(1));
    case!("backward", "17 tangents", table(11, 19, 17), 0, double_backprop(0.5));
    case!("loss_gradient", "probabilities", images(), 0, invariant_to(everything()).penalize(Penalize::Probabilities));
    case!("loss_gradient", "slopes, some unknown", with_slopes(6, 2, 0.3), 0, seed(1));
    case!(
        "loss_gradient",
        "sampled slopes",
        with_slopes(6, 4, 0.0),
        0,
        sample_tangents(2).invariant_to([Transform::NOISE])
    );
    case!("loss_gradient", "values, some unknown", partly_known(), 0, double_backprop(0.8));
    case!("cotangents", "an attack on the known values", partly_known(), 0, adversarial(Attack::Fgsm { epsilon: 0.1 }));
    case!("project", "slopes in reverse", with_slopes(2, 9, 0.3), 0, seed(1));
    case!(
        "project",
        "slopes along the axes",
        table(11, 2, 0)?.with_dydx(random((EXAMPLES, 2, 11), 6).view()),
        0,
        seed(1)
    );
    case!("project", "double backprop and Jacobian", images(), 0, double_backprop(0.8).jacobian_penalty(0.3));
    case!("project", "sampled Jacobian", table(11, 6, 0), 0, jacobian_penalty(0.3).sample_jacobian(true));
    case!(
        "loss_gradient",
        "weighted examples",
        weighted(images()?),
        1,
        invariant_to(everything()).penalize(Penalize::Probabilities).double_backprop(0.8)
    );
    case!("project", "weighted examples", weighted(with_slopes(2, 9, 0.3)?), 1, jacobian_penalty(0.3));
    case!("sign_step", "FGSM", table(11, 6, 0), 0, adversarial(Attack::Fgsm { epsilon: 0.1 }));
    case!("sign_step", "PGD", images(), 0, adversarial(Attack::Pgd { epsilon: 0.1, steps: 2 }));
    case!("update", "Adam with decay", table(11, 6, 3), 3, weight_decay(0.5).augment([Transform::NOISE]));
    case!("update", "SGD with momentum", table(11, 6, 3), 3, optimizer(Optimizer::Sgd { momentum: 0.9 }));
    case!(
        "loss_gradient",
        "unlabelled examples",
        images(),
        2,
        invariant_to(everything()).unlabelled(images()?).unlabelled_batch(20)
    );
    case!("contract", "two autoencoders", |device| encoder(device)?.encode(images()?)?);
    case!("orthonormalize", "random learned tangent", images(), 0, encoder(&encoder(&Device::cpu())?));
    case!("orthonormalize", "3 singular vectors", images(), 0, encoder(&encoder(&Device::cpu())?).encoder_tangents(3));

    case!("fused_weight_grad", "256 slots, several turns each", long_table(9001, 5, 1, 2), 1, batch(9001));
    case!("fused", "rows of workgroups", table(11, 6, 3), 1, seed(1));
    cases.in_rows();
    case!("fused_layer", "fused, with a tiled gradient", table(201, 9, 7), 1, hidden([150]));
    case!(
        "image_tangents",
        "large images, rows of workgroups",
        large_images(),
        0,
        hidden([9]).invariant_to(everything()).augment([Transform::ELASTIC]).double_backprop(0.5)
    );
    cases.in_rows();
    for tile in Tile::CHOICES {
        case!("layer", format!("tile {tile}"), long_table(75, 133, 130, 2), 0, hidden([141]).batch(75));
        cases.in_tiles(tile);
    }
    let [.., smallest] = Tile::CHOICES;
    case!("layer", "17 tangents", table(11, 19, 17), 0, double_backprop(0.5));
    cases.in_tiles(smallest);
    case!("weight_grad", "many slots, rows of workgroups", long_table(3001, 5, 6, 2), 1, hidden([21]).batch(3001));
    cases.in_tiles(smallest);
    cases.in_rows();
    case!("weight_grad", "tied weights", |device| encoder(device)?.encode(images()?)?);
    cases.in_tiles(smallest);

    cases.search("pair_products", "Euclidean distance", [0, 0]);
    cases.search("shortlist", "to the example's plane", [0, 3]);
    cases.search("shortlist", "to the query's plane, rows of workgroups", [3, 0]);
    cases.in_rows();
    cases.search("shortlist", "two-sided, 7 tangents each", [7, 7]);
    cases.search("shortlist", "two-sided, 2 and 13 tangents", [2, 13]);
    cases.0
}
