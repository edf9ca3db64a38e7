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
/// are the words between two tabs.
fn split<'a>(lines: &Lines<'a>) -> (Vec<&'a str>, Option<&'a str>) {
    let line = lines.line;
    let is_dictionary = |&at: &usize| line[at + 1..].starts_with(['}', '\'']);
    let (line, dictionary) = match line.find('{').filter(is_dictionary) {
        Some(at) => (line[..at].trim_end_matches([' ', '\t', ',', ';', '"']), Some(&line[at..])),
        None if line.contains('\t') || line.starts_with('(') => {
            (line.split(" #").next().unwrap_or(line), None)
        }
        None => return (lines.cells.clone(), None),
    };
    let (has_tabs, mut depth) = (line.trim().contains('\t'), 0);
    let cells = line.split(|letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        if has_tabs { letter == '\t' } else { depth <= 0 && " \t,;".contains(letter) }
    });
    let cells = cells.map(|cell| cell.trim().trim_matches('"'));
    let mut cells = cells.filter(|cell| has_tabs || !cell.is_empty()).collect_vec();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    (cells, dictionary)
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
    let is_number = |cell: &&str| number::parse(cell, true).is_some();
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
}

/// The columns that the current line names, if it is a header.
fn header(lines: &Lines) -> Result<Option<Columns>> {
    let ((first, dictionary), mut ahead) = (split(lines), lines.clone());
    let second = if ahead.advance() { split(&ahead).0 } else { Vec::new() };
    let is_number = |cell: &&str| number::parse(cell, true).is_some();
    if dictionary.is_some() || first.iter().any(is_number) || first.len() < 2 {
        return Ok(None);
    }
    let is_sheet = ["csv", "tsv"].contains(&&*extension(lines.input.path()));
    let known = find_ends(&first, &GRAPH_ENDS);
    if known.is_none() && first.len() == 2 {
        // Two words are an edge if either is a node of another, and a header above numbers.
        let (mut ahead, mut recurs, mut are_numbers) = (lines.clone(), false, !second.is_empty());
        while !recurs && ahead.advance() {
            let (cells, _) = split(&ahead);
            recurs = cells.iter().any(|cell| first.contains(cell));
            are_numbers &= cells.iter().all(is_number);
        }
        if recurs || !are_numbers && !is_sheet {
            return Ok(None);
        }
        if !are_numbers && find_ends(&first, &OTHER_ENDS).is_none() {
            return Err(lines.error(
                "this could be a header or an edge; start the file with the header source,target",
            ));
        }
    }
    let skipped = usize::from(first[0].is_empty() && first.len() > 2);
    let ends = known.or(find_ends(&first, &OTHER_ENDS)).unwrap_or([skipped, skipped + 1]);
    let others =
        || (0..first.len()).filter(|at| !ends.contains(at) && !KEYS.contains(&&*plain(first[*at])));
    let named = WEIGHTS.iter().find_map(|name| others().find(|&at| plain(first[at]) == *name));
    match (named, &others().filter(|&at| second.get(at).is_some_and(is_number)).collect_vec()[..]) {
        (Some(_), _) | (_, []) => Ok(Some(Columns { ends, weight: named })),
        (_, &[only]) => Ok(Some(Columns { ends, weight: Some(only) })),
        _ => {
            Err(lines
                .error("several columns hold numbers; name one of them weight, or remove them"))
        }
    }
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
    let (mut places, mut names, mut edges) = (HashMap::new(), Vec::new(), Vec::new());
    let (mut more, mut is_weighted) = (header.is_none() || lines.advance(), false);
    let (width, has_dictionary) = (split(lines).0.len(), split(lines).1.is_some());
    while more {
        let (cells, dictionary) = split(lines);
        let bare = Columns { ends: [0, 1], weight: (width > 2).then_some(2) };
        let Columns { ends, weight } = header.as_ref().unwrap_or(&bare);
        let cell = |at: usize| cells.get(at).copied().filter(|cell| !cell.is_empty());
        let is_whole = header.is_some()
            || cells.len() == width
                && width <= 3
                && dictionary.map(|own| own.contains('}')) == has_dictionary.then_some(true);
        let ([Some(a), Some(b)], true) = (ends.map(cell), is_whole) else {
            return Err(lines.error("expected two nodes, and a weight if other edges have one; correct the line, put a # before a remark, or put a tab between names that hold spaces"));
        };
        let weight =
            weight.map(|at| cell(at).unwrap_or_default()).or(dictionary.and_then(weight_in));
        let ends = [a, b].map(|name| {
            // A table of floats spells node 1 as 1.0.
            let key = whole_number(name)
                .filter(|_| name.contains('.'))
                .map_or(name.into(), |own| own.to_string());
            *places.entry(key).or_insert_with_key(|key: &String| {
                names.push(key.clone());
                names.len() as u32 - 1
            })
        });
        if ends[0] == ends[1] && weight.is_some() && vartype.is_none() {
            let [binary, spin] = ["binary", "spin"].map(|name| Setting::Vartype.with(name));
            let cause = format!(
                "node {} is joined to itself, as in an energy's terms; remove the line to cut the graph, or add ",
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
