//! The f64 path against finite differences and closed forms.

use crate::fixtures::*;
use ndarray::{Array1, Array2, Array3, Axis, array, s};
use proptest::prelude::*;
use tangentprop::*;

const EXAMPLES: usize = 9;

fn reference<'a>() -> Trainer<'a> {
    Trainer::new(&Device::reference()).hidden([7, 5])
}

/// Holds the gradient against central differences of Ẽ, along several random directions.
#[track_caller]
pub fn assert_gradient_is_the_slope(trainer: Trainer, data: &Dataset) {
    let mut stepper = trainer.stepper(data).unwrap();
    let start = Array1::from(stepper.parameters().unwrap());
    let start = &start + 0.1 * random(start.len(), 9);
    let mut at = |parameters: Array1<f64>| {
        stepper.set_parameters(&parameters.to_vec()).unwrap();
        gradient(&mut stepper, data.len())
    };
    let gradient = Array1::from(at(start.clone()).1);
    let directions = random((4, start.len()), 10);
    let slopes =
        directions.map_axis(Axis(1), |along| (at(&start + 1e-6 * &along).0 - at(&start - 1e-6 * &along).0) / 2e-6);
    assert_close(&directions.dot(&gradient), &slopes, 1e-6);
}

fn terms(trainer: Trainer, data: &Dataset) -> (Terms, Model) {
    let mut stepper = trainer.normalize(false).stepper(data).unwrap();
    (stepper.gradient(Batch::Data(data)).unwrap().0, stepper.model().unwrap())
}

/// Jτ, N×L×K.
fn along(jacobians: &Array3<f64>, tangents: &Array3<f64>) -> Array3<f64> {
    let shape = (tangents.dim().0, tangents.dim().1, jacobians.dim().1);
    Array3::from_shape_fn(shape, |(n, l, k)| jacobians.slice(s![n, k, ..]).dot(&tangents.slice(s![n, l, ..])))
}

fn mean_half_square<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().filter(|value| !value.is_nan()).map(|value| 0.5 * value * value).sum::<f64>() / EXAMPLES as f64
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_mixture_of_methods_has_the_gradient_of_its_objective(
        (inputs, outputs, tangents) in (1..20usize, 2..7usize, 0..15usize),
        hidden in prop::collection::vec(1..20usize, 0..4),
        activation in prop::sample::select(Activation::ALL.to_vec()),
        (classify, double, jacobian, sampled, attack) in any::<(bool, bool, bool, bool, bool)>(),
    ) {
        let data = if classify { classes(EXAMPLES, inputs, outputs) } else { values(EXAMPLES, inputs, outputs - 1) };
        let trainer = reference()
            .hidden(hidden)
            .activation(activation)
            .sample_tangents(2 * usize::from(sampled))
            .double_backprop(double.then_some(0.8))
            .jacobian_penalty(jacobian.then_some(0.3))
            .sample_jacobian(sampled)
            .adversarial(attack.then_some(Attack::Pgd { epsilon: 0.1, steps: 2 }));
        assert_gradient_is_the_slope(trainer, &with_tangents(data, tangents));
    }

    #[test]
    fn omega_is_the_miss_of_the_known_slopes_in_either_form(
        (inputs, outputs, count) in (1..12usize, 1..6usize, 1..12usize),
        along_axes in any::<bool>(),
    ) {
        let axes = Array2::eye(inputs).broadcast((EXAMPLES, inputs, inputs)).unwrap().to_owned();
        let tangents = if along_axes { axes } else { random((EXAMPLES, count, inputs), 3) };
        let slopes = random((EXAMPLES, tangents.dim().1, outputs), 4).mapv(|slope| if slope > 0.6 { f64::NAN } else { slope });
        let data = values(EXAMPLES, inputs, outputs);
        let data = match along_axes {
            true => data.with_dydx(slopes.view().permuted_axes([0, 2, 1])),
            false => data.with_tangents(tangents.view()).unwrap().with_slopes(slopes.view()),
        };
        let data = data.unwrap();
        let (terms, model) = terms(reference().lambda(0.5), &data);
        let misses = along(&model.jacobian(&data).unwrap(), &tangents) - &slopes;
        assert_close([&terms.penalty, &terms.objective], [&mean_half_square(&misses), &(terms.fit + 0.5 * terms.penalty)], 1e-5);
        assert_gradient_is_the_slope(reference(), &data);
    }
}

#[test]
fn the_jacobian_is_the_slope_of_the_predictions() {
    for (inputs, outputs) in [(2, 5), (6, 2)] {
        let model = reference().epochs(3).fit(values(EXAMPLES, inputs, outputs)).unwrap();
        let (x, mut evaluator) = (random((1, inputs), 5), model.evaluator::<f64>().unwrap());
        let mut at = |input: usize, by: f64| {
            let moved: Vec<f64> = (0..inputs).map(|axis| x[[0, axis]] + if axis == input { by } else { 0.0 }).collect();
            evaluator.values(&moved).unwrap().to_vec()
        };
        let slopes = Array2::from_shape_fn((outputs, inputs), |(k, d)| (at(d, 1e-6)[k] - at(d, -1e-6)[k]) / 2e-6);
        assert_close(&model.jacobian(x.view()).unwrap(), &slopes, 1e-5);
    }
}

#[test]
fn double_backprop_and_the_jacobian_penalty_have_their_closed_forms() {
    let data = classes(EXAMPLES, 4, 3);
    let (whole, model) = terms(reference().jacobian_penalty(1.0), &data);
    let jacobians = model.jacobian(&data).unwrap();
    assert_close([&whole.penalty], [&mean_half_square(&jacobians)], 1e-5);

    let mut errors = model.predict(&data).unwrap().probabilities().unwrap();
    (0..EXAMPLES).for_each(|at| errors[[at, at % 3]] -= 1.0);
    let pulled = along(&jacobians.permuted_axes([0, 2, 1]), &errors.insert_axis(Axis(1)));
    assert_close([&terms(reference().double_backprop(1.0), &data).0.penalty], [&mean_half_square(&pulled)], 1e-5);
}

#[test]
fn the_divergence_is_that_of_a_small_move_and_holds_its_curvature_constant() {
    let (data, tangents) = (with_tangents(classes(EXAMPLES, 4, 3), 1), random((EXAMPLES, 1, 4), 3));
    let trainer = || reference().normalize(false).penalize(Penalize::Divergence);
    let (terms, model) = terms(trainer(), &data);
    let at = |by: f64| {
        model.predict((data.inputs() + by * &tangents.slice(s![.., 0, ..])).view()).unwrap().probabilities().unwrap()
    };
    let (p, step) = (at(0.0), 0.01);
    let divergence =
        (&p * ((&p / at(step)).ln() + (&p / at(-step)).ln())).sum() / (2.0 * step * step * EXAMPLES as f64);
    assert_close([&terms.penalty], [&divergence], 1e-2);

    let mut stepper = trainer().lambda(1.0).stepper(&data).unwrap();
    let mut adjoints = stepper.forward(Batch::Data(&data)).unwrap();
    let tangent = adjoints.slopes.slice(s![.., 0, ..]).to_owned();
    let centred = &tangent - &(&p * &tangent).sum_axis(Axis(1)).insert_axis(Axis(1));
    adjoints.slopes.slice_mut(s![.., 0, ..]).assign(&(&p * centred / EXAMPLES as f64));
    adjoints.values = Array2::from_shape_fn(p.dim(), |(n, k)| (p[[n, k]] - f64::from(k == n % 3)) / EXAMPLES as f64);
    assert_close(
        &gradient(&mut stepper, EXAMPLES).1,
        &stepper.gradient_from(Batch::Data(&data), &adjoints).unwrap(),
        1e-5,
    );
}

#[test]
fn probabilities_augmentation_and_unlabelled_terms_have_the_gradient_of_their_objective() {
    let data = with_tangents(images(EXAMPLES), 2);
    let invariant = || reference().invariant_to(Transform::IMAGE).lambda(0.7);
    assert_gradient_is_the_slope(invariant().penalize(Penalize::Probabilities), &data);
    assert_gradient_is_the_slope(invariant().augment(Transform::parse_list("image,elastic").unwrap()), &data);
    assert_gradient_is_the_slope(invariant().penalize(Penalize::Logits).unlabelled(images(20)), &data);
}

#[test]
fn sampled_penalties_average_to_the_exact_ones() {
    let data = with_tangents(values(EXAMPLES, 5, 4), 3).with_slopes(random((EXAMPLES, 3, 4), 4).view()).unwrap();
    let trainer = || reference().invariant_to([Transform::Gain(0.5), Transform::Offset(0.5)]).jacobian_penalty(1.0);
    let mean_penalty = |trainer: Trainer| {
        let mut stepper = trainer.stepper(&data).unwrap();
        (0..2000).for_each(|_| stepper.step(Batch::Data(&data), 0.0).unwrap());
        stepper.take_terms().unwrap().penalty
    };
    assert_close([&mean_penalty(trainer().sample_tangents(1).sample_jacobian(true))], [&mean_penalty(trainer())], 0.02);
}

#[test]
fn given_tangents_are_penalised_at_the_clean_example() {
    let data = with_tangents(images(EXAMPLES), 2);
    let clean = terms(reference(), &data).0;
    for augmented in [reference().augment([Transform::Shift(2.0)]), reference().augment_with(|x, _| x.reverse())] {
        let found = terms(augmented, &data).0;
        assert_close([&found.penalty], [&clean.penalty], 1e-12);
        assert!((found.fit - clean.fit).abs() > 1e-3);
    }
}

/// A network whose first layer sees only x₀ + x₁ − x₂.
fn omega_of_a_ridge_along(tangents: Array2<f64>) -> f64 {
    let data = values(EXAMPLES, 3, 2).with_tangents(tangents.insert_axis(Axis(0)).view()).unwrap();
    let mut stepper = reference().normalize(false).stepper(&data).unwrap();
    let mut parameters = stepper.parameters().unwrap();
    for unit in parameters[..21].chunks_mut(3) {
        (unit[1], unit[2]) = (unit[0], -unit[0]);
    }
    stepper.set_parameters(&parameters).unwrap();
    stepper.gradient(Batch::Data(&data)).unwrap().0.penalty
}

#[test]
fn a_gradient_orthogonal_to_the_tangent_gives_no_penalty() {
    assert!(omega_of_a_ridge_along(array![[1.0, -1.0, 0.0]]) < 1e-28);
    assert!(omega_of_a_ridge_along(array![[1.0, 1.0, 0.0]]) > 1e-4);
}

#[test]
fn a_network_flat_along_each_tangent_is_flat_along_their_combinations() {
    let each = array![[1.0, -1.0, 0.0], [1.0, 0.0, 1.0]];
    assert!(omega_of_a_ridge_along(each.clone()) < 1e-28);
    assert!(omega_of_a_ridge_along(random((5, 2), 6).dot(&each)) < 1e-28);
}

#[test]
fn an_attack_on_a_linear_model_does_the_most_harm_possible() {
    let data = values(EXAMPLES, 4, 1);
    let model = reference().hidden([]).normalize(false).epochs(1).fit(&data).unwrap();
    let reach = 0.25 * f64::from(model.layers().next().unwrap().0.abs().sum());
    let misses = (data.target_values().unwrap() - model.predict(&data).unwrap().values()).abs() + reach;
    let found = model.evaluate_under(Attack::Fgsm { epsilon: 0.25 }, &data).unwrap().rmse.unwrap();
    assert_close([&found], [&misses.pow2().mean().unwrap().sqrt()], 1e-5);
}

#[test]
fn a_few_rows_through_a_large_layer_have_the_gradient_of_their_objective() {
    let trainer = reference().hidden([517, 523]).double_backprop(0.5);
    assert_gradient_is_the_slope(trainer, &with_tangents(values(5, 3, 4), 2));
}
