//! Codes of mutants, as scans write them: `A24G:K30R`, `p.[Ala24Gly;Lys30Arg]`, `24A>G`, `WT`.

const AMINO_ACIDS: &str = "AlaCysAspGluPheGlyHisIleLysLeuMetAsnProGlnArgSerThrValTrpTyrTerXaaDel";
const THEIR_LETTERS: &[u8] = b"ACDEFGHIKLMNPQRSTVWY*X-";
const SEPARATORS: &str = ":;,/+_|&-()[]'\" \t";
const WILD_TYPES: [&str; 9] =
    ["wt", "_wt", "_sy", "wildtype", "wild-type", "wild_type", "wild type", "p.=", "p.(=)"];
/// Insertions, duplications, frame shifts and extensions.
const OTHER_CHANGES: [&str; 4] = ["ins", "dup", "fs", "ext"];

/// One residue in place of another, in capitals. A stop is `*`, and a deletion `-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Substitution {
    pub from: u8,
    pub number: i64,
    pub to: u8,
}

#[derive(Debug, PartialEq)]
pub(super) enum Code {
    /// The wild type has none.
    Substitutions(Vec<Substitution>),
    /// A change that moves other residues.
    Indel,
}

impl Code {
    pub fn parse(text: &str) -> Option<Self> {
        let is_separator = |sign: char| SEPARATORS.contains(sign);
        let text = text.trim().to_ascii_lowercase();
        if WILD_TYPES.contains(&&*text) {
            return Some(Self::Substitutions(Vec::new()));
        }
        let (mut rest, mut found) = (text.trim_start_matches(is_separator), Vec::new());
        while !rest.is_empty() {
            let marked =
                ["p.", "c.", "n.", "r.", "g."].iter().find_map(|own| rest.strip_prefix(own));
            rest = marked.unwrap_or(rest).trim_start_matches(is_separator);
            let Some(substitution) = substitution(&mut rest) else { break };
            found.push(substitution);
            rest = rest.trim_start_matches(is_separator);
        }
        let names = |change: &&str| text.contains(change);
        let is_indel = OTHER_CHANGES.iter().any(names) || !rest.is_empty() && names(&"del");
        match is_indel && text.contains(|sign: char| sign.is_ascii_digit()) {
            true => Some(Self::Indel),
            false => (rest.is_empty() && !found.is_empty()).then_some(Self::Substitutions(found)),
        }
    }
}

/// Takes one from the start of a text in lower case.
fn substitution(text: &mut &str) -> Option<Substitution> {
    let mut rest = *text;
    let before = residue(&mut rest);
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let number = rest[..digits].parse::<u32>().ok()?.into();
    rest = &rest[digits..];
    let from = before.or_else(|| residue(&mut rest))?;
    rest = rest.strip_prefix('>').or(before.map(|_| rest))?;
    let to = residue(&mut rest).map(|to| if to == b'=' { from } else { to })?;
    *text = rest;
    Some(Substitution { from, number, to })
}

fn residue(text: &mut &str) -> Option<u8> {
    let start = text.as_bytes();
    let is_named = |name: &[u8]| start.get(..3).is_some_and(|own| own.eq_ignore_ascii_case(name));
    let (letter, length) = match AMINO_ACIDS.as_bytes().chunks(3).position(is_named) {
        Some(place) => (THEIR_LETTERS[place], 3),
        None if text.starts_with("stop") => (b'*', 4),
        None => {
            (*start.first().filter(|own| own.is_ascii_alphabetic() || b"*-=".contains(own))?, 1)
        }
    };
    *text = &text[length..];
    Some(letter.to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_form_is_read() {
        let one = |from, number, to| Substitution { from, number, to };
        let both = Some(Code::Substitutions(vec![one(b'A', 24, b'G'), one(b'C', 30, b'T')]));
        for text in [
            "A24G:C30T",
            "a24g, c30t",
            "A24G-C30T",
            "A24GC30T",
            "['A24G', 'C30T']",
            "p.[Ala24Gly;Cys30Thr]",
            "p.A24G p.C30T",
            "ALA24GLY_CYS30THR",
            "n.[24A>G;30C>T]",
        ] {
            assert_eq!(Code::parse(text), both, "{text}");
        }
        for (text, to) in [("A2=", b'A'), ("p.Ala2Ter", b'*'), ("A2del", b'-'), ("A2-", b'-')] {
            assert_eq!(Code::parse(text), Some(Code::Substitutions(vec![one(b'A', 2, to)])));
        }
        for text in ["p.Ala2_Gly3insTrp", "A2fs", "p.Ala2_Gly5del"] {
            assert_eq!(Code::parse(text), Some(Code::Indel), "{text}");
        }
        for text in ["", "A24", "24G", "A24G:K", "0.5", "mutant", "MKINS", "Aé24G"] {
            assert_eq!(Code::parse(text), None, "{text}");
        }
    }
}
