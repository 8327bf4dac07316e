//! Recognises unsupported file formats, so that the error can say how to convert them.

use super::refuse;
use crate::Result;

/// Each binary format's magic bytes, its name, and how to convert it.
const BINARY: [(&[u8], &str, &str); 7] = [
    (b"PAR1", "a Parquet file", "pandas.read_parquet(path).to_csv(new, index=False)"),
    (b"ARROW1", "an Arrow or Feather file", "pandas.read_feather(path).to_csv(new, index=False)"),
    (b"MATLAB 5", "a MATLAB .mat file", "m = scipy.io.loadmat(path); numpy.savez(new, x=m['x'], y=m['y'])"),
    (b"MATLAB 7", "a MATLAB .mat file", "f = h5py.File(path); numpy.savez(new, x=f['x'][:].T, y=f['y'][:].T)"),
    (b"\x89HDF", "an HDF5 file", "f = h5py.File(path); numpy.savez(new, x=f['x'], y=f['y'])"),
    (b"\xd0\xcf\x11\xe0", "an Excel .xls file", "Save As in Excel, choosing CSV UTF-8"),
    (b"SQLite format", "an SQLite database", "sqlite3 -header -csv FILE 'select * from TABLE'"),
];

/// Fails if `start`, the beginning of a file, shows an unsupported format that could otherwise be misread as a table.
pub(super) fn refuse_foreign(start: &[u8]) -> Result<()> {
    let binary = BINARY.iter().find(|(magic, ..)| start.starts_with(magic)).map(|&(_, name, cure)| (name, cure));
    // A text table could start with a column named `PAR1`, so the file must also contain binary data.
    let binary = binary.filter(|_| start.contains(&0) || !start.is_ascii() && std::str::from_utf8(start).is_err());
    match binary.or_else(|| text_format(&String::from_utf8_lossy(start))) {
        Some((name, cure)) => refuse!("this is {name}, which cannot be read; convert it with {cure}"),
        None => Ok(()),
    }
}

fn text_format(text: &str) -> Option<(&'static str, &'static str)> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '%']));
    let has_keyword = |keyword: &str| {
        lines().any(|line| line.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case(keyword)))
    };
    let opens_json = text.trim_start().strip_prefix(['[', '{']).is_some_and(|rest| {
        rest.trim_start().starts_with(|next: char| next.is_ascii_digit() || "[{\"-".contains(next))
    });
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| index.parse::<u32>().is_ok() && value.parse::<f64>().is_ok())
    };
    let pairs =
        |line: &str| line.split_whitespace().skip(1).map(is_pair).try_fold(0, |count, is| is.then_some(count + 1));
    if has_keyword("@relation") {
        Some(("an ARFF file", "pandas.DataFrame(scipy.io.arff.loadarff(path)[0]).to_csv(new, index=False)"))
    } else if has_keyword("@data") || has_keyword("@problemName") {
        Some((
            "a .ts file",
            "x, y = aeon.datasets.load_from_ts_file(path); numpy.savez(new, x=x.transpose(0, 2, 1), y=y)",
        ))
    } else if opens_json {
        Some(("JSON", "pandas.read_json(path).to_csv(new, index=False), with lines=True for JSON Lines"))
    } else if lines().all(|line| pairs(line).is_some()) && lines().any(|line| pairs(line) > Some(1)) {
        Some((
            "a libsvm file",
            "x, y = sklearn.datasets.load_svmlight_file(path); numpy.savez(new, x=x.toarray(), y=y)",
        ))
    } else {
        None
    }
}
