use super::files::{FILES, File, code_of, tokens};
use super::{BUFFER_FUNCTIONS, Source};
use std::collections::BTreeSet;
use std::path::Path;

/// Asserts that a kernel validates, and translates for Vulkan, Metal and DX12.
pub(crate) fn assert_portable(text: &str) {
    use naga::back::{hlsl, msl, spv};
    let module = naga::front::wgsl::parse_str(text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());
    let metal = msl::Options { lang_version: (2, 0), ..Default::default() };
    assert!(msl::write_string(&module, &info, &metal, &Default::default()).unwrap().0.contains("kernel"));
    let options = hlsl::Options { special_constants_binding: Some(Default::default()), ..Default::default() };
    let mut direct = String::new();
    hlsl::Writer::new(&mut direct, &options, &Default::default()).write(&module, &info, None).unwrap();
    // DX12 has no builtin for the number of workgroups, so the shader must read it from naga's special constants.
    assert!(direct.contains("_NagaConstants.first_vertex"), "{direct}");
}

#[test]
fn every_file_is_embedded() {
    fn list(folder: &Path, prefix: &str, names: &mut BTreeSet<String>) {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.path().file_stem().unwrap().display());
            if entry.path().is_dir() { list(&entry.path(), &(name + "/"), names) } else { _ = names.insert(name) }
        }
    }
    let mut names = BTreeSet::new();
    list(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"), "", &mut names);
    assert_eq!(names, FILES.keys().map(ToString::to_string).collect());
}

/// Lists the mismatches between what a file's header declares and what its code uses.
fn header_faults(file: File) -> Vec<String> {
    let mut words = BTreeSet::new();
    let mut called = BTreeSet::new();
    // Parameters and local variables, which may share a name with something in another file.
    let mut local = BTreeSet::new();
    for line in file.text.lines().map(code_of) {
        let line: Vec<&str> = [""].into_iter().chain(tokens(line)).chain([""]).collect();
        for (at, &word) in line.iter().enumerate().filter(|(_, word)| word.starts_with(char::is_alphabetic)) {
            if !line[at - 1].ends_with('.') {
                words.insert(word);
                called.extend(line[at + 1].starts_with('(').then_some(word));
                let is_bound = line[at + 1].starts_with(':') || at > 1 && ["let", "var"].contains(&line[at - 2]);
                local.extend(is_bound.then_some(word));
            }
        }
    }
    let own: BTreeSet<&str> = file.declared().collect();
    let is_foreign = |word: &&str| !own.contains(word) && (called.contains(word) || !local.contains(word));
    let foreign: BTreeSet<&str> = words.into_iter().filter(is_foreign).collect();

    let buffer = |name| BUFFER_FUNCTIONS.map(|verb| format!("{verb}_{name}")).to_vec();
    let mut offers: Vec<(&str, Vec<String>)> = Vec::new();
    offers.extend(file.header("uses").map(|name| (name, FILES[name].declared().map(String::from).collect())));
    offers.extend(file.header("buffers").map(|name| (name, buffer(name))));
    for kind in ["constants", "settings", "calls"] {
        offers.extend(file.header(kind).map(|name| (name, vec![name.into()])));
    }

    // A file such as `parts/items` or `parts/rows` counts as used if this file defines the function that it calls.
    let is_supplied =
        |name: &str| FILES.get(name).is_some_and(|used| used.header("calls").any(|one| own.contains(one)));
    let is_needed =
        |(name, offer): &&(&str, Vec<String>)| is_supplied(name) || offer.iter().any(|one| foreign.contains(&**one));
    let needless = offers.iter().filter(|offer| !is_needed(offer)).map(|(name, _)| format!("does not need {name}"));
    let is_ours = |word: &str| {
        word.chars().all(|letter| !letter.is_lowercase())
            || word.split_once('_').is_some_and(|(verb, rest)| BUFFER_FUNCTIONS.contains(&verb) && rest != "write")
            || FILES.values().any(|other| other.declared().chain(other.header("calls")).any(|name| name == word))
    };
    let is_offered = |word: &str| offers.iter().any(|(_, offer)| offer.iter().any(|name| name == word));
    let unlisted = foreign.iter().filter(|&&word| is_ours(word) && !is_offered(word) && word != "read");
    needless
        .chain(unlisted.map(|word| format!("does not list {word}")))
        .map(|fault| format!("{} {fault}", file.name))
        .collect()
}

#[test]
fn each_header_lists_exactly_what_its_file_needs() {
    let faults: Vec<String> = FILES.values().flat_map(|&file| header_faults(file)).collect();
    assert!(faults.is_empty(), "{faults:#?}");

    let text = "// constants: SPARE\nfn f() { read_x(fork(WIDTH, 0u)); }";
    let wanted = ["f does not need SPARE", "f does not list WIDTH", "f does not list fork", "f does not list read_x"];
    assert_eq!(header_faults(File { name: "f", text }), wanted);
}

#[test]
fn a_missing_constant_is_an_error_that_names_it() {
    let error = Source::new("shared/entry").shader().unwrap_err();
    assert!(error.to_string().contains("shared/entry.wgsl needs THREADS"), "{error}");
}
