//! Small problems of awkward sizes that between them run every kernel.

use super::random;
use crate::*;

/// f32 lands near 1e-6, and a missing term near 1e-1.
const TOLERANCE: f64 = 2e-4;
const EXAMPLES: usize = 37;

/// How one small problem came out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// The kernel that it is meant for. Those of earlier checks may run too.
    pub kernel: &'static str,
    /// The problem.
    pub case: String,
    /// The largest difference from the reference, over the reference's largest value; or why there is no result.
    pub gap: Result<f64>,
}

impl Check {
    /// Whether the gap is no more than rounding.
    pub fn passed(&self) -> bool {
        self.gap.as_ref().is_ok_and(|&gap| gap <= TOLERANCE)
    }
}

/// Arrays that are each compared on their own scale.
type Arrays = Vec<Vec<f64>>;
type Case = (&'static str, String, Box<dyn Fn(&Device) -> Result<Arrays>>);

/// Runs each problem on the device and on [`Device::reference`], one at a time as the iterator is advanced.
pub fn check(device: &Device) -> impl Iterator<Item = Check> {
    let passes = cases().into_iter().map(move |(kernel, case, run)| {
        let gap = run(device).and_then(|found| Ok(largest_gap(&found, &run(&Device::reference())?)));
        Check { kernel, case, gap }
    });
    passes.chain(SEARCHES.into_iter().map(|(kernel, case, tangents)| Check {
        kernel,
        case: case.into(),
        gap: search_gap(device, tangents),
    }))
}

/// Each with the queries' and the examples' numbers of tangents.
const SEARCHES: [(&str, &str, [usize; 2]); 5] = [
    ("pair_products", "Euclidean distance", [0, 0]),
    ("shortlist", "to the example's plane", [0, 3]),
    ("shortlist", "to the query's plane", [3, 0]),
    ("shortlist", "two-sided, 7 tangents each", [7, 7]),
    ("shortlist", "two-sided, 2 and 13 tangents", [2, 13]),
];

/// There are more examples than a page or a shortlist holds.
fn search_gap(device: &Device, [own, others]: [usize; 2]) -> Result<f64> {
    let planes = |count: usize, tangents: usize| {
        let data = Dataset::unlabelled(random((count, 53), count).view())?;
        if tangents == 0 { Ok(data) } else { data.with_tangents(random((count, tangents, 53), count + 1).view()) }
    };
    neighbors::kernel_gap(device, planes(5, own)?, planes(1301, others)?)
}

fn largest_gap(found: &Arrays, wanted: &Arrays) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        values.map(|value| if value.is_nan() { f64::INFINITY } else { value.abs() }).fold(0.0, f64::max)
    };
    largest(&mut found.iter().zip(wanted).map(|(found, wanted)| {
        let scale = largest(&mut wanted.iter().copied()).max(1e-6);
        largest(&mut found.iter().zip(wanted).map(|(found, wanted)| found - wanted)) / scale
    }))
}

fn images() -> Result<Dataset> {
    Dataset::classes(random((EXAMPLES, 7, 9, 2), 1).view(), (0..EXAMPLES).map(|at| at % 5))
}

fn table(inputs: usize, outputs: usize, tangents: usize) -> Result<Dataset> {
    let data = Dataset::values(random((EXAMPLES, inputs), 2).view(), random((EXAMPLES, outputs), 3).view())?;
    if tangents == 0 { Ok(data) } else { data.with_tangents(random((EXAMPLES, tangents, inputs), 4).view()) }
}

fn with_slopes(outputs: usize, tangents: usize, unknown: f32) -> Result<Dataset> {
    let slopes =
        random((EXAMPLES, tangents, outputs), 5).mapv(|slope| if slope.abs() < unknown { f32::NAN } else { slope });
    table(11, outputs, tangents)?.with_slopes(slopes.view())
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

/// The terms and each tensor's gradient, after `steps` steps.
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

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    macro_rules! case {
        ($kernel:literal, $name:expr, |$device:ident| $result:expr) => {
            cases.push(($kernel, $name.to_string(), Box::new(move |$device| Ok(vec![flat(&$result)]))))
        };
        ($kernel:literal, $name:expr, $data:expr, $steps:literal, $($method:ident $arguments:tt).+) => {
            let run = move |device: &Device| gradient(Trainer::new(device).hidden([45, 22]).$($method $arguments).+, $data?, $steps);
            cases.push(($kernel, $name.to_string(), Box::new(run)))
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
    case!("probe", "Jacobian of 5 outputs", |device| untrained(&images()?)?.on(device).jacobian(images()?)?);
    case!("weight_grad", "a linear model", table(67, 35, 0), 0, hidden([]));
    for activation in Activation::ALL {
        case!("backward", format!("{activation}, 3 tangents"), table(11, 6, 3), 0, activation(activation));
    }
    case!("backward", "no tangents", images(), 0, seed(1));
    case!("backward", "17 tangents", table(11, 19, 17), 0, double_backprop(0.5));
    case!("seed", "probabilities", images(), 0, invariant_to(everything()).penalize(Penalize::Probabilities));
    case!("seed", "slopes, some unknown", with_slopes(6, 2, 0.3), 0, seed(1));
    case!("seed", "sampled slopes", with_slopes(6, 4, 0.0), 0, sample_tangents(2).invariant_to([Transform::NOISE]));
    case!("aim", "slopes in reverse", with_slopes(2, 9, 0.3), 0, seed(1));
    case!("aim", "slopes along the axes", table(11, 2, 0)?.with_dydx(random((EXAMPLES, 2, 11), 6).view()), 0, seed(1));
    case!("aim", "double backprop and Jacobian", images(), 0, double_backprop(0.8).jacobian_penalty(0.3));
    case!("aim", "sampled Jacobian", table(11, 6, 0), 0, jacobian_penalty(0.3).sample_jacobian(true));
    case!("sign_step", "FGSM", table(11, 6, 0), 0, adversarial(Attack::Fgsm { epsilon: 0.1 }));
    case!("sign_step", "PGD", images(), 0, adversarial(Attack::Pgd { epsilon: 0.1, steps: 2 }));
    case!("update", "Adam with decay", table(11, 6, 3), 3, weight_decay(0.5).augment([Transform::NOISE]));
    case!("update", "SGD with momentum", table(11, 6, 3), 3, optimizer(Optimizer::Sgd { momentum: 0.9 }));
    case!(
        "seed",
        "unlabelled examples",
        images(),
        2,
        invariant_to(everything()).unlabelled(images()?).unlabelled_batch(20)
    );
    case!("contract", "two autoencoders", |device| encoder(device)?.encode(images()?)?);
    case!("orthonormalize", "random learned tangent", images(), 0, encoder(&encoder(&Device::cpu())?));
    case!("orthonormalize", "3 singular vectors", images(), 0, encoder(&encoder(&Device::cpu())?).encoder_tangents(3));
    cases
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn every_shader_has_a_check() {
        let kernels = cases().into_iter().map(|case| case.0).chain(SEARCHES.map(|search| search.0));
        let checked: BTreeSet<String> = kernels.map(|kernel| format!("{kernel}.wgsl")).collect();
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        assert_eq!(checked, names.filter(|name| name.ends_with(".wgsl")).collect());
    }

    fn assert_all_pass(device: &Device) {
        let failed: Vec<Check> = check(device).filter(|check| !check.passed()).collect();
        assert!(failed.is_empty(), "{failed:#?}");
    }

    #[test]
    fn the_f32_path_agrees_with_the_reference() {
        assert_all_pass(&Device::cpu());
    }

    #[test]
    fn every_kernel_agrees_with_the_reference_and_translates_for_every_platform() {
        let device = Device::gpu().unwrap();
        assert_all_pass(&device);
        device.as_gpu().unwrap().compiled().iter().for_each(|text| backend::gpu::source::assert_portable(text));
    }

    #[test]
    fn a_nan_is_an_endless_gap() {
        assert_eq!(largest_gap(&vec![vec![f64::NAN, 1.0]], &vec![vec![1.0, 1.0]]), f64::INFINITY);
    }
}
