//! Our half of `benches/predict.py`: times `Model::predict`, and writes each model as ONNX into the folder given.

use ndarray::{Array2, s};
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use tangentprop::{Dataset, Device, Trainer};

const PATIENCE: Duration = Duration::from_millis(500);
const ROWS: [usize; 4] = [1, 64, 4096, 100_000];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().skip(1).find(|word| !word.starts_with("--")).map(PathBuf::from);
    for (inputs, hidden, outputs) in [(8, 64, 1), (784, 256, 10)] {
        let network = format!("{inputs}-{hidden}-{hidden}-{outputs}");
        let x =
            Array2::from_shape_fn((ROWS[3], inputs), |(row, column)| ((row * inputs + column) % 997) as f32 / 997.0);
        let data = Dataset::values(x.slice(s![..256, ..]), x.slice(s![..256, ..outputs]))?;
        let model = Trainer::new(&Device::cpu()).hidden([hidden; 2]).epochs(1).fit(data)?;
        if let Some(folder) = &folder {
            std::fs::write(folder.join(format!("{network}.onnx")), model.to_onnx(false)?)?;
        }
        for rows in ROWS {
            let (began, mut times) = (Instant::now(), Vec::new());
            while times.len() < 5 || began.elapsed() < PATIENCE {
                let start = Instant::now();
                black_box(model.predict(x.slice(s![..rows, ..]))?);
                times.push(start.elapsed().as_secs_f64());
            }
            times.sort_by(f64::total_cmp);
            println!("{}", serde_json::json!({ "network": network, "rows": rows, "seconds": times[times.len() / 2] }));
        }
    }
    Ok(())
}
