use crate::fixtures::*;
use ndarray::array;
use tangentprop::{Dataset, Labels, Part, ReadOptions, Shape, Task, read};

#[test]
fn every_real_type_is_read_in_either_byte_order() {
    let mut cases: Vec<(&str, Vec<u8>, f64)> = vec![
        ("b1", vec![1], 1.0),
        ("u1", vec![200], 200.0),
        ("i1", vec![0xfe], -2.0),
        ("u2", 60000u16.to_le_bytes().into(), 60000.0),
        ("i2", (-300i16).to_le_bytes().into(), -300.0),
        ("u4", 4_000_000_001u32.to_le_bytes().into(), 4_000_000_001.0),
        ("i4", (-7i32).to_le_bytes().into(), -7.0),
        ("u8", (1u64 << 63).to_le_bytes().into(), 2f64.powi(63)),
        ("i8", (-7i64).to_le_bytes().into(), -7.0),
        ("f2", 0xc100u16.to_le_bytes().into(), -2.5),
        ("f2", 1u16.to_le_bytes().into(), 2f64.powi(-24)),
        ("f4", 0.25f32.to_le_bytes().into(), 0.25),
        ("f8", 0.1f64.to_le_bytes().into(), 0.1),
    ];
    if cfg!(target_arch = "x86_64") {
        cases.push(("f16", (0xc000_a000u128 << 48).to_le_bytes().into(), -2.5));
    }
    for (name, mut bytes, value) in cases {
        for order in ["<", ">"] {
            let read = data(npy_of(&format!("{order}{name}"), false, &[1], &bytes), &unlabelled());
            assert_eq!(read.inputs(), array![[value]], "{order}{name}");
            bytes.reverse();
        }
    }
}

#[test]
fn other_types_are_refused_by_name() {
    for (description, name) in [("<c16", "complex"), ("|O", "pickled"), ("<M8[ns]", "dates"), ("<U4", "text")] {
        refused(load(npy_of(description, false, &[1], &[0; 16]), &unlabelled()), &[name]);
    }
    let one = || npy(&[1], &[1.0]);
    refused(load(npz(&[("data", one()), ("format", one())]), &plain()), &["sparse"]);
    refused(load(npz(&[("a", one()), ("b", one())]), &plain()), &["`x`", "a, b"]);
}

#[test]
fn lying_and_cut_off_files_are_refused() {
    let huge = npy(&[1 << 20, 1 << 10], &[1.0]);
    for bytes in [gzip(&huge), npz(&[("x", huge.clone())]), huge, idx(&[u32::MAX as usize; 3], &[0])] {
        refused(load(bytes, &unlabelled()), &["header calls for"]);
    }
    refused(load(idx(&[1, 2], &[1, 2, 3]), &unlabelled()), &["something follows"]);

    // The first example is all that is wanted, and it is intact.
    let folder = Folder::new();
    let noise: Vec<u8> = (0..200_000u32).map(|at| (at.wrapping_mul(at) >> 7) as u8).collect();
    let packed = gzip(idx(&[200, 1000], &noise));
    let targets = Some(folder.write("y", idx(&[200], &[0; 200])));
    refused(load(&packed[..packed.len() - 20], &ReadOptions { targets, per_class: Some(1), ..plain() }), &["cut off"]);
}

#[test]
fn a_file_that_unpacks_past_the_limit_is_refused() {
    let megabyte = gzip(vec![0; 1 << 20]);
    let bomb = [gzip(idx(&[2048, 1 << 20], &[])), megabyte.repeat(2048)].concat();
    refused(load(bomb, &unlabelled()), &["limit of 1 GiB"]);
}

#[test]
fn gzip_may_have_several_members_or_hold_an_archive() {
    let bytes = npy(&[2], &[1.0, 2.0]);
    for packed in [[gzip(&bytes[..20]), gzip(&bytes[20..])].concat(), gzip(npz(&[("anything", bytes.clone())]))] {
        assert_eq!(data(packed, &unlabelled()).inputs(), array![[1.0], [2.0]]);
    }
}

#[test]
fn idx_images_find_their_labels() {
    let folder = Folder::new();
    let pixels: Vec<u8> = (0..4).flat_map(|image| [image; 30]).collect();
    let images = folder.write("train-images-idx3-ubyte.gz", gzip(idx(&[4, 6, 5], &pixels)));
    refused(read(&images, &plain()), &["--targets"]);
    let labels = folder.write("train-labels-idx1-ubyte", idx(&[4], &[7, 7, 2, 2]));
    let loaded = read(&images, &ReadOptions { per_class: Some(1), ..plain() }).unwrap();
    assert_eq!(loaded.data.to_string(), "2 images of 6x5; 2 classes (2, 7)");
    assert_eq!(loaded.data.inputs().column(0), array![0.0, 2.0]);
    assert_eq!(loaded.files, [images.clone(), labels]);
    assert_eq!(read(&images, &ReadOptions { labels: Labels::Ignored, ..plain() }).unwrap().files, [images]);
}

#[test]
fn keras_archives_have_two_parts() {
    let text = npy_of("<U2", false, &[1], &[b'o', 0, 0, 0, 0, 0, 0, 0]);
    let (x, y) = (npy(&[2, 1], &[1.0, 2.0]), npy(&[2, 1], &[0.0, 1.0]));
    let archive = npz(&[("x_train", x), ("y_train", y), ("X_test", npy(&[1, 1], &[3.0])), ("y_test", text)]);
    let train = load(&archive, &plain()).unwrap();
    assert!(train.has_test_part);
    assert_eq!(classes(&train.data), ["0", "1"]);
    let test = data(&archive, &ReadOptions { part: Part::Test, ..plain() });
    assert_eq!((test.inputs(), classes(&test)), (array![[3.0]], vec!["o"]));
}

#[test]
fn the_task_follows_from_the_targets() {
    let task = |width: usize, y: &[f64], task| {
        let rows = y.len() / width;
        let archive = npz(&[("x", npy(&[rows], &vec![0.0; rows])), ("y", npy(&[rows, width], y))]);
        load(archive, &ReadOptions { task, ..plain() }).map(|loaded| loaded.data.schema()).map(|s| (s.task, s.outputs))
    };
    let (classify, regress) = (Some(Task::Classify), Some(Task::Regress));
    let counting = |step: u32| (1..=30).map(|at| f64::from(at * step)).collect::<Vec<_>>();
    assert_eq!(task(1, &[3.0, 8.0, 3.0], None).unwrap(), (classify, 2));
    assert_eq!(task(1, &counting(1).repeat(2), None).unwrap(), (classify, 30));
    assert_eq!(task(1, &counting(1)[..10], None).unwrap(), (classify, 10));
    refused(task(1, &counting(1), None), &["only 30 rows", "--task"]);
    assert_eq!(task(1, &[3.0, 8.5], None).unwrap(), (regress, 1));
    assert_eq!(task(3, &[0.0, 1.0, 0.0, 1.0, 0.0, 0.0], None).unwrap(), (classify, 3));
    assert_eq!(task(2, &[0.0, 1.0, 1.0, 1.0], None).unwrap(), (regress, 2));
    assert_eq!(task(1, &counting(7), regress).unwrap(), (regress, 1));
    refused(task(1, &counting(7), None), &["--task"]);
    refused(task(1, &(0..30).map(|at| 1e37 * f64::from(at - 15)).collect::<Vec<_>>(), None), &["--task"]);
    refused(task(1, &[1.0, f64::NAN], None), &["y: row 2", "NaN"]);
    refused(task(2, &[0.0, 1.0, 1.0, 1.0], classify), &["one-hot", "row 2"]);
}

#[test]
fn derivatives_come_from_the_archive_or_from_their_own_files() -> tangentprop::Result<()> {
    let expected = Dataset::values(array![[1, 2], [3, 4]].view(), array![0, 1].view())?
        .with_tangents(array![[[1, 0], [0, 2]]].view())?
        .with_slopes(array![[5.0, f64::NAN], [7.0, 8.0]].view())?
        .with_dydx(array![[1, 1], [2, 2]].view())?;
    let x = npy(&[2, 2], &[1.0, 2.0, 3.0, 4.0]);
    let dydx = npy(&[2, 2], &[1.0, 1.0, 2.0, 2.0]);
    let archive = npz(&[
        ("x", x.clone()),
        ("y", npy(&[2], &[0.0, 1.0])),
        ("tangents", npy(&[1, 2, 2], &[1.0, 0.0, 0.0, 2.0])),
        ("slopes", npy(&[2, 2, 1], &[5.0, f64::NAN, 7.0, 8.0])),
        ("dydx", dydx.clone()),
        ("notes", dydx.clone()),
    ]);
    let loaded = load(archive, &plain())?;
    assert_same(&loaded.data, &expected);
    noted(&loaded, "not used: notes");

    let folder = Folder::new();
    let options = ReadOptions {
        targets: Some(folder.write("y", "0\n1\n")),
        tangents: Some(folder.write("tangents", "1 0 0 2")),
        slopes: Some(folder.write("slopes", gzip("5,NaN\n7,8"))),
        dydx: Some(folder.write("dydx", npz(&[("arr_0", dydx)]))),
        ..plain()
    };
    assert_same(&data(&x, &options), &expected);
    assert_same(&data("1,2\n3,4", &options), &expected);
    refused(load("1,2", &options), &["y is 2", "x it is 1"]);
    Ok(())
}

#[test]
fn a_given_shape_must_fit() {
    let with_shape = |axes: &[usize], shape| {
        let bytes = idx(axes, &vec![0; axes.iter().product()]);
        load(bytes, &ReadOptions { shape: Some(shape), ..unlabelled() }).map(|loaded| loaded.data.shape())
    };
    assert_eq!(with_shape(&[1, 20, 6], Shape::signal(20, 6)).unwrap(), Some(Shape::signal(20, 6)));
    refused(with_shape(&[1, 20], Shape::image(4, 4, 1)), &["--shape 4x4", "20"]);
    refused(with_shape(&[1, 3, 8, 8], Shape::image(8, 8, 3)), &["channels last"]);
}

#[test]
fn archives_from_other_writers_are_read() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in [
        ("x_train", npy_of("<float32", false, &[2], &[1.5f32, 2.0].map(f32::to_le_bytes).concat())),
        ("y_train", npy_of("B", false, &[2], &[3, 4])),
        ("x_test", npy_of("<d", false, &[1], &7f64.to_le_bytes())),
        ("README", b"notes".to_vec()),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, &bytes).unwrap();
    }
    let archive = archive.finish().unwrap().into_inner();
    let training = load(&archive, &plain()).unwrap();
    assert_eq!((training.data.inputs(), classes(&training.data)), (array![[1.5], [2.0]], vec!["3", "4"]));
    assert!(!training.has_test_part);
    assert_eq!(data(&archive, &ReadOptions { part: Part::Test, ..unlabelled() }).inputs(), array![[7.0]]);
}
