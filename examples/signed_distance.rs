//! A signed distance field from points on a surface and their normals, with an eikonal term as a loss of one's own.
//!
//! `cargo run --release --example signed_distance`

use ndarray::{Array1, Array2, Axis, s};
use std::f64::consts::TAU;
use tangentprop::{Batch, Dataset, Device, Jets, Model, Result, Trainer};

/// The radii of a torus round the z axis.
const RING: f64 = 0.6;
const TUBE: f64 = 0.25;
/// The numbers of points on the surface, and in the space around it. A step takes `BATCH` of each.
const ON_SURFACE: usize = 500;
const IN_SPACE: usize = 4000;
const BATCH: usize = 64;
const STEPS: usize = 4000;

fn distance([x, y, z]: [f64; 3]) -> f64 {
    (x.hypot(y) - RING).hypot(z) - TUBE
}

/// Points spread evenly over the cube from −1 to 1.
fn in_cube(number: usize) -> [f64; 3] {
    [0.819_173, 0.671_044, 0.549_700].map(|step| 2.0 * (step * number as f64).fract() - 1.0)
}

/// A point on the torus, and its outward normal.
fn on_surface(number: usize) -> ([f64; 3], [f64; 3]) {
    let [around, over] = [0.754_878, 0.569_840].map(|step| TAU * step * number as f64);
    let normal = [over.cos() * around.cos(), over.cos() * around.sin(), over.sin()];
    let centre = [RING * around.cos(), RING * around.sin(), 0.0];
    ([0, 1, 2].map(|axis| centre[axis] + TUBE * normal[axis]), normal)
}

/// Minimises ½ 10 f² + ½‖∇f − normal‖² on the surface, and ½ `eikonal` (‖∇f‖ − 1)² in space.
fn train(eikonal: f64) -> Result<Model> {
    let (mut points, normals): (Vec<_>, Vec<_>) = (0..ON_SURFACE).map(on_surface).unzip();
    points.extend((0..IN_SPACE).map(in_cube));
    // With the three axes as every point's tangents, its slopes are ∇f.
    let axes = Array2::<f64>::eye(3).insert_axis(Axis(0));
    let data = Dataset::unlabelled(Array2::from(points).view())?.with_tangents(axes.view())?;
    let mut stepper = Trainer::new(&Device::cpu()).hidden([64, 64]).stepper_without_targets(data, 1)?;

    for step in 0..STEPS {
        let next = step * BATCH..(step + 1) * BATCH;
        let rows: Vec<usize> = next.flat_map(|at| [at % ON_SURFACE, ON_SURFACE + at % IN_SPACE]).collect();
        // Each value and slope is replaced by the loss's derivative with respect to it.
        let Jets { mut values, mut slopes } = stepper.forward(Batch::Rows(&rows))?;
        for (at, &row) in rows.iter().enumerate() {
            let mut gradient = slopes.slice_mut(s![at, .., 0]);
            if let Some(normal) = normals.get(row) {
                values[[at, 0]] *= 10.0;
                gradient -= &ndarray::aview1(normal);
            } else {
                values[[at, 0]] = 0.0;
                let length = gradient.pow2().sum().sqrt().max(1e-6);
                gradient *= eikonal * (length - 1.0) / length;
            }
        }
        let learning_rate = 0.02 * (1.0 - step as f64 / STEPS as f64);
        stepper.step_from(Batch::Rows(&rows), &Jets { values, slopes }, learning_rate)?;
    }
    stepper.model()
}

fn main() -> Result<()> {
    let points: Vec<_> = (IN_SPACE..2 * IN_SPACE).map(in_cube).collect();
    let distances: Array1<f64> = points.iter().copied().map(distance).collect();
    let test = Dataset::values(Array2::from(points).view(), distances.view())?;
    for (name, eikonal) in [("points and normals alone", 0.0), ("with the eikonal term", 0.3)] {
        let rmse = train(eikonal)?.evaluate(&test)?.rmse.unwrap_or(f64::NAN);
        println!("{name}: RMSE {rmse:.3} of the distance over the whole cube");
    }
    Ok(())
}
