use super::*;
use crate::backend::gpu::tile::Tile;
use crate::network::Network;
use crate::op::{Examples, Fit, Learning, Loss, LossGradient, Table};

/// The kernels of a training step without tangents.
fn kernels(widths: &[usize], block: usize, capacity: Capacity, weight: f32, tiles: Tiles) -> Vec<Kernel> {
    let (mut tensors, mut pass) = (Vec::new(), Pass::default());
    let stored =
        Network::random(widths, Activation::Tanh, 0).unwrap().add_to(&mut tensors, |_| Learning::Optimised(1.0));
    let network = stored.unwrap().add_buffers(&mut pass);
    network.gather(&mut pass, Field::Inputs, Slabs::PRIMAL);
    network.forward(&mut pass, Slabs::PRIMAL);
    let fit = Some(Fit { targets: Field::Targets, weight });
    pass.push(LossGradient { fit, ..LossGradient::new(network.outputs(), network.adjoints(), Loss::Softmax) });
    network.backward(&mut pass, Slabs::PRIMAL, Slabs::NONE);
    let examples = Examples::of(Table::new(Vec::new(), widths[0])).with(Field::Targets, Table::new(Vec::new(), 1));
    let layouts =
        (&TensorLayout::new(&tensors, 1 << 25), &TableLayout::new(&examples, direction_widths(&pass, &examples)));
    Problem::new(&pass, layouts, block, capacity, tiles).plan().kernels
}

const BY_SIZE: Tiles = Tiles::Preferred(&|_| None);

#[test]
fn a_small_adapter_gets_fewer_workgroups_and_moves_less() {
    let small = Capacity { cores: 16, ..Capacity::LARGE_CARD };
    for (widths, block) in [(&[3, 64, 64, 1][..], 65_536), (&[784, 256, 256, 10], 1024)] {
        let [large, small] = [Capacity::LARGE_CARD, small].map(|capacity| {
            let last = kernels(widths, block, capacity, 1.0, BY_SIZE).pop().unwrap();
            (last.grid.workgroups(block), last.bytes)
        });
        assert!(2 * small.0 < large.0 && small.1 < large.1, "{small:?} against {large:?}");
    }
}

#[test]
fn a_weight_is_a_setting_and_no_part_of_the_text() {
    let [one, other] = [0.3, 0.7]
        .map(|weight| kernels(&[3, 9, 2], 50, Capacity::LARGE_CARD, weight, BY_SIZE)[0].source.shader().unwrap());
    assert_eq!(one.text, other.text);
    assert_ne!(one.settings, other.settings);
}

#[test]
fn a_remembered_tile_changes_only_its_own_product() {
    let all = |tiles| kernels(&[784, 256, 256, 10], 4096, Capacity::LARGE_CARD, 1.0, tiles);
    let usual = all(BY_SIZE);
    let smallest = |shape: &str| Tile::CHOICES.last().copied().filter(|_| usual[0].tiled.as_deref() == Some(shape));
    let changed: Vec<bool> =
        all(Tiles::Preferred(&smallest)).iter().zip(&usual).map(|(one, other)| one.source != other.source).collect();
    assert_eq!(changed, [true, false, false, false, false]);
}
