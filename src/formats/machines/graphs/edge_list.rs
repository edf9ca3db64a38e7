//! Lists of edges between named nodes, as pandas, networkx, igraph and Gephi write them: a graph
//! to cut or, over given values, the terms of `E = Σ w·xᵢxⱼ`.

use super::{cut, undirected};
use crate::formats::input::extension;
use crate::formats::machines::Vartype;
use crate::formats::machines::lines::{Lines, Triplet, is_name, whole_number};
use crate::formats::machines::quadratic::Quadratic;
use crate::formats::number;
use crate::formats::wording::quoted;
use crate::machine::Graph;
use crate::{Result, Setting, message};
use itertools::Itertools;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use unicode_normalization::UnicodeNormalization;

/// What the columns of an edge's ends are called, in letters and digits alone.
const GRAPH_ENDS: [[&str; 2]; 8] = [
    ["source", "target"],
    ["from", "to"],
    ["src", "dst"],
    ["src", "dest"],
    ["source", "destination"],
    ["node1", "node2"],
    ["nodea", "nodeb"],
    ["vertex1", "vertex2"],
];
/// These may also head a list of terms, or be two nodes.
const OTHER_ENDS: [[&str; 2]; 4] = [["i", "j"], ["u", "v"], ["row", "col"], ["row", "column"]];
const WEIGHTS: [&str; 5] = ["weight", "weights", "w", "value", "bias"];
/// Columns of numbers that are no weights. pandas gives its index the first two names.
const KEYS: [&str; 5] = ["", "unnamed0", "index", "id", "key"];

fn plain(cell: &str) -> String {
    cell.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

fn find_ends(header: &[&str], known: &[[&str; 2]]) -> Option<[usize; 2]> {
    let header = header.iter().map(|cell| plain(cell)).collect_vec();
    let place = |name| header.iter().position(|own| own == name);
    known.iter().find_map(|&[a, b]| Some([place(a)?, place(b)?]))
}

/// The cells of the current line, and networkx's dictionary after them. A tuple is one cell, and so
/// are the words between two tabs, or between two of the `mark` that a header has set.
fn split_at<'a>(lines: &Lines<'a>, mark: Option<char>) -> (Vec<&'a str>, Option<&'a str>) {
    let line = lines.line;
    let mark = mark.or(line.trim().contains('\t').then_some('\t'));
    let is_dictionary = |&at: &usize| line[at + 1..].starts_with(['}', '\'']);
    let (line, dictionary) = match line.find('{').filter(is_dictionary) {
        Some(at) => (line[..at].trim_end_matches([' ', '\t', ',', ';', '"']), Some(&line[at..])),
        None if mark.is_some() || line.starts_with('(') => (line, None),
        None => return (lines.cells.clone(), None),
    };
    let (mut depth, mut is_quoted) = (0, false);
    let cells = line.split(|letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        is_quoted ^= letter == '"';
        !is_quoted && mark.map_or(depth <= 0 && " ,;".contains(letter), |mark| letter == mark)
    });
    let cells = cells.map(|cell| cell.trim().trim_matches('"'));
    let mut cells = cells.filter(|cell| mark.is_some() || !cell.is_empty()).collect_vec();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    (cells, dictionary)
}

fn split<'a>(lines: &Lines<'a>) -> (Vec<&'a str>, Option<&'a str>) {
    split_at(lines, None)
}

fn is_number(cell: &&str) -> bool {
    number::parse(cell, true).is_some()
}

/// What the first lines of a file say that it is.
#[derive(PartialEq)]
pub(in crate::formats::machines) enum Evidence {
    Graph,
    /// A graph, or the terms of an energy.
    List,
}

pub(in crate::formats::machines) fn evidence(first: &Lines) -> Option<Evidence> {
    let mut next = first.clone();
    let ((header, dictionary), has_more) = (split(first), next.advance());
    let (second, _) = split(&next);
    let is_term = |row: &[&str]| {
        row.len() == 3 && row[..2].iter().all(|cell| is_name(cell)) && is_number(&row[2])
    };
    // A matrix's first row is named as its first column is.
    let is_matrix =
        has_more && header.iter().take(2).any(|cell| is_name(cell) && Some(cell) == second.first());
    if dictionary.is_some() || !is_matrix && find_ends(&header, &GRAPH_ENDS).is_some() {
        return Some(Evidence::Graph);
    }
    let is_indexed =
        header.len() == 4 && header[0].is_empty() && find_ends(&header, &OTHER_ENDS).is_some();
    let has_weights = is_indexed
        && (WEIGHTS.contains(&&*plain(header[3])) || has_more && (0..3).all(|_| next.advance()));
    (has_weights && !is_matrix || is_term(&second)).then_some(Evidence::List)
}

/// Where the ends and the weight are in a line.
struct Columns {
    ends: [usize; 2],
    weight: Option<usize>,
    /// How many cells a line may have.
    widths: RangeInclusive<usize>,
    mark: Option<char>,
}

/// Whether a line of words that name no known columns is a header, and not an edge.
fn is_header(lines: &Lines, words: &[&str]) -> Result<bool> {
    let (mut ahead, mut has_numbers) = (lines.clone(), None);
    while ahead.advance() {
        let (cells, _) = split(&ahead);
        if words.len() == 2 && cells.iter().any(|cell| words.contains(cell)) {
            return Ok(false);
        }
        has_numbers = Some(has_numbers.unwrap_or(true) && cells.iter().any(is_number));
    }
    let is_sheet = ["csv", "tsv"].contains(&&*extension(lines.input.path()));
    match has_numbers == Some(true) {
        false if is_sheet || words.len() > 2 => Err(lines.error(
            "this could be a header or an edge; start the file with a header whose first columns \
             are source and target",
        )),
        is_header => Ok(is_header),
    }
}

/// The columns that the current line names, if it is a header.
fn header(lines: &Lines) -> Result<Option<Columns>> {
    let (mut words, dictionary) = split(lines);
    if dictionary.is_some()
        || words.iter().any(is_number)
        || words.len() < 2
        || find_ends(&words, &GRAPH_ENDS).is_none() && !is_header(lines, &words)?
    {
        return Ok(None);
    }
    let mark = ['\t', ';', ','].into_iter().find(|&mark| lines.line.trim().contains(mark));
    let mut ahead = lines.clone();
    let second = if ahead.advance() { split_at(&ahead, mark).0 } else { Vec::new() };
    // R numbers its rows, and gives that column no name.
    if second.len() == words.len() + 1 && second[0] == "1" && lines.line.starts_with('"') {
        words.insert(0, "");
    }
    let skipped = usize::from(words[0].is_empty() && words.len() > 2);
    let known = find_ends(&words, &GRAPH_ENDS).or(find_ends(&words, &OTHER_ENDS));
    let ends = known.unwrap_or([skipped, skipped + 1]);
    let is_other = |at: &usize| !ends.contains(at) && !KEYS.contains(&&*plain(words[*at]));
    let others = || (0..words.len()).filter(is_other);
    let named = WEIGHTS.iter().find_map(|name| others().find(|&at| plain(words[at]) == *name));
    let of_numbers = || others().filter(|&at| second.get(at).is_some_and(is_number)).at_most_one();
    let doubt = "several columns hold numbers; name one of them weight, or remove them";
    let weight =
        named.map_or_else(of_numbers, |at| Ok(Some(at))).map_err(|_| lines.error(doubt))?;
    Ok(Some(Columns { ends, weight, widths: 2..=words.len(), mark }))
}

/// The weight in a dictionary such as `{'weight': np.float64(2.5), 'colour': 'red'}`.
fn weight_in(dictionary: &str) -> Option<&str> {
    let value = dictionary.split_once("'weight':")?.1.split([',', '}', ')']).next()?;
    Some(value.rsplit('(').next()?.trim())
}

pub(in crate::formats::machines) fn read(
    lines: &mut Lines,
    vartype: Option<Vartype>,
) -> Result<Quadratic> {
    lines.start()?;
    let header = header(lines)?;
    let mut more = header.is_none() || lines.advance();
    let (first, attributes) = split(lines);
    let Columns { ends, weight, widths, mark } = header.unwrap_or(Columns {
        ends: [0, 1],
        weight: (first.len() > 2).then_some(2),
        widths: first.len()..=first.len().min(3),
        mark: None,
    });
    let (mut places, mut names, mut edges) = (HashMap::new(), Vec::new(), Vec::new());
    let mut is_weighted = false;
    while more {
        let (cells, dictionary) = split_at(lines, mark);
        let cell = |at: usize| cells.get(at).copied().filter(|cell| !cell.is_empty());
        let is_whole = widths.contains(&cells.len())
            && dictionary.map(|own| own.contains('}')) == attributes.map(|_| true);
        let ([Some(a), Some(b)], true) = (ends.map(cell), is_whole) else {
            return Err(lines.error(
                "expected two nodes, and a weight if other edges have one; correct the line, put \
                 a # before a remark, or put quotes around a name that holds a separator",
            ));
        };
        let weight =
            weight.map(|at| cell(at).unwrap_or_default()).or(dictionary.and_then(weight_in));
        let ends = [a, b].map(|name| {
            // A table of floats spells node 1 as 1.0.
            let key = whole_number(name)
                .filter(|_| name.contains('.'))
                .map_or_else(|| name.nfc().collect(), |own| own.to_string());
            *places.entry(key).or_insert_with_key(|key: &String| {
                names.push(key.clone());
                names.len() as u32 - 1
            })
        });
        if ends[0] == ends[1] && weight.is_some() && vartype.is_none() {
            let [binary, spin] = ["binary", "spin"].map(|name| Setting::Vartype.with(name));
            let cause = format!(
                "node {} is joined to itself, as in an energy's terms; remove the line to cut \
                 the graph, or add ",
                quoted(a)
            );
            return Err(lines.error(message![cause, binary, " or ", spin]));
        }
        is_weighted |= weight.is_some();
        edges.push((ends, weight.map_or(Ok(1.0), |weight| lines.weight(weight))?));
        more = lines.advance();
    }
    if edges.is_empty() {
        return Err(lines.error("no edge follows the header"));
    }
    Graph::check_size(names.len(), edges.len())?;
    sort_if_numbered(&mut names, &mut edges);
    Ok(match vartype {
        Some(vartype) => Quadratic::new(names, vartype, edges),
        None => cut(names, undirected(edges, is_weighted)),
    })
}

/// Nodes that are all whole numbers go in rising order, and others as they first appear.
fn sort_if_numbered(names: &mut Vec<String>, edges: &mut [Triplet]) {
    let Ok(numbers) = names.iter().map(|name| name.parse::<i64>()).try_collect::<_, Vec<_>, _>()
    else {
        return;
    };
    let (order, mut places) =
        ((0..names.len()).sorted_by_key(|&at| numbers[at]).collect_vec(), vec![0; names.len()]);
    order.iter().zip(0..).for_each(|(&old, new)| places[old] = new);
    edges.iter_mut().for_each(|(ends, _)| *ends = ends.map(|end| places[end as usize]));
    *names = order.into_iter().map(|at| std::mem::take(&mut names[at])).collect();
}
