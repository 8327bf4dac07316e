//! Unrolls marked WGSL loops. Their array indices become constants, so every driver can keep accumulators in registers.

use super::files::{code_of, tokens};

/// A loop marked `// unroll if short` is not unrolled if it has more iterations than this.
pub(crate) const SHORT_LOOP: usize = 32;

/// Looks up a constant's value, if it is an integer.
type Bounds<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// Expands each `for (var i = START; i < END; i++) { // unroll` into one block for each i, and strips comments. With
/// `keeps_loops`, such loops are validated but not expanded.
pub(super) fn unroll(text: &str, bounds: Bounds, keeps_loops: bool) -> Result<String, String> {
    let mut unrolled = String::new();
    write_lines(&text.lines().collect::<Vec<_>>(), bounds, keeps_loops, &mut unrolled).map(|()| unrolled)
}

fn write_lines(mut lines: &[&str], bounds: Bounds, keeps_loops: bool, text: &mut String) -> Result<(), String> {
    while let [line, rest @ ..] = lines {
        lines = rest;
        let code = code_of(line).trim_end();
        let mark = line[code.len()..].trim_start_matches([' ', '/']).trim_end();
        if mark.starts_with("unroll") {
            let refuse = |why: &str| format!("`{}` cannot be unrolled: {why}", line.trim());
            let indent = &line[..line.len() - line.trim_start().len()];
            let (counter, range) = parse_loop(code, bounds).map_err(refuse)?;
            let closes = |line: &&str| line.strip_prefix(indent) == Some("}");
            let length =
                rest.iter().position(closes).ok_or_else(|| refuse("it has no closing brace in line with it"))?;
            let jumps = |line: &&str| tokens(code_of(line)).any(|word| word == "break" || word == "continue");
            if rest[..length].iter().any(jumps) {
                return Err(refuse("a `break` or `continue` in it would leave another loop"));
            }
            let stays = match mark {
                "unroll" => keeps_loops,
                "unroll if short" => range.len() > SHORT_LOOP,
                _ => return Err(refuse("the mark is `// unroll` or `// unroll if short`")),
            };
            if !stays {
                for index in range {
                    *text += &format!("{indent}{{ const {counter} = {index}u;\n");
                    write_lines(&rest[..=length], bounds, keeps_loops, text)?;
                }
                lines = &rest[length + 1..];
                continue;
            }
        }
        if !code.is_empty() {
            text.extend([code, "\n"]);
        }
    }
    Ok(())
}

fn parse_loop<'a>(code: &'a str, bounds: Bounds) -> Result<(&'a str, std::ops::Range<usize>), &'static str> {
    let words: Vec<&str> = tokens(code).map(str::trim).filter(|word| !word.is_empty()).collect();
    match words[..] {
        ["for", "(", "var", counter, "=", start, ";", tested, "<", end, ";", stepped, "++) {"]
            if tested == counter && stepped == counter =>
        {
            let bound = |word: &str| word.strip_suffix('u').and_then(|digits| digits.parse().ok()).or(bounds(word));
            let range =
                bound(start).zip(bound(end)).ok_or("each bound must be a number or a constant from the host")?;
            Ok((counter, range.0..range.1))
        }
        _ => Err("it must read `for (var i = START; i < END; i++) {`"),
    }
}

#[cfg(test)]
mod tests {
    fn unroll(text: &str) -> Result<String, String> {
        super::unroll(text, &|name| [("N", 2), ("MANY", 99)].iter().find(|one| one.0 == name).map(|one| one.1), false)
    }

    #[test]
    fn each_turn_becomes_a_block() {
        let text = unroll("for (var i = 0u; i < N; i++) { // unroll\n  f(i); // why\n}\ng();").unwrap();
        assert_eq!(text, "{ const i = 0u;\n  f(i);\n}\n{ const i = 1u;\n  f(i);\n}\ng();\n");
        assert!(unroll("for (var i = 0u; i < MANY; i++) { // unroll if short\n}").unwrap().starts_with("for"));
    }

    #[test]
    fn a_loop_that_would_change_its_meaning_is_an_error() {
        for text in [
            "for (var i = 0u; i <= N; i++) { // unroll\n}",
            "for (var i = 0u; i < N; i += 2u) { // unroll\n}",
            "for (var i = 0u; i < N + 1u; i++) { // unroll\n}",
            "for (var i = 0u; j < N; i++) { // unroll\n}",
            "for (var i = 0u; i < count; i++) { // unroll\n}",
            "for (var i = 0u; i < N; i++) { // unroll\n  break;\n}",
            "for (var i = 0u; i < N; i++) { // unroll\n  }",
            "for (var i = 0u; i < N; i++) { // unrolled\n}",
            "while i < N { //unroll\n}",
        ] {
            assert!(unroll(text).is_err_and(|why| why.contains("cannot be unrolled")), "{text}");
        }
    }
}
