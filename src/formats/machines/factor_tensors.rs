//! A machine's factors in the native file. No tensor holds a decimal of 28 digits, so each
//! different number or name is a text in the metadata, and the tensors hold their places.

use super::tensors::{Tensor, Tensors, damaged};
use crate::Result;
use crate::machine::{Cost, Decimal, Factor};
use itertools::Itertools;
use std::collections::HashMap;

/// The place of no text, which reads as −1.
const NONE: u32 = u32::MAX;
/// A factor's row is its size, lower bound, upper bound, kind of cost, weight and name.
const WIDTH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Text<'a> {
    Number(Decimal),
    Name(&'a str),
}

/// The texts and the tensors.
pub(super) fn encode(factors: &[Factor]) -> (Vec<String>, Vec<Tensor<'static>>) {
    let (mut texts, mut places) = (Vec::new(), HashMap::new());
    let mut place = |text| {
        *places.entry(text).or_insert_with(|| {
            texts.push(match text {
                Text::Number(number) => number.normalize().to_string(),
                Text::Name(name) => name.into(),
            });
            texts.len() as u32 - 1
        })
    };
    let (mut rows, mut units, mut coefficients) = (Vec::new(), Vec::new(), Vec::new());
    for factor in factors {
        let (kind, weight) = match factor.cost() {
            Cost::Hard => (0, None),
            Cost::Once(weight) => (1, Some(weight)),
            Cost::Linear(weight) => (2, Some(weight)),
            Cost::Squared(weight) => (3, Some(weight)),
        };
        let [lower, upper] = factor.bounds();
        let [lower, upper, weight] =
            [lower, upper, weight].map(|own| own.map(Text::Number).map_or(NONE, &mut place));
        let name = factor.name.as_deref().map(Text::Name).map_or(NONE, &mut place);
        rows.extend([factor.members().len() as u32, lower, upper, kind, weight, name]);
        units.extend(factor.members().iter().map(|member| member.0));
        coefficients.extend(factor.members().iter().map(|member| place(Text::Number(member.1))));
    }
    let tensors = vec![
        Tensor::indices("factors.rows".into(), vec![factors.len(), WIDTH], rows),
        Tensor::indices("factors.units".into(), vec![units.len()], units),
        Tensor::indices("factors.coefficients".into(), vec![coefficients.len()], coefficients),
    ];
    (texts, tensors)
}

pub(super) fn decode(tensors: &mut Tensors, texts: &[String]) -> Result<Vec<Factor>> {
    let mut indices = |part| tensors.indices(&format!("factors.{part}"));
    let (rows, units, coefficients) =
        (indices("rows")?, indices("units")?, indices("coefficients")?);
    let disagree = || damaged("the tensors of the factors disagree");
    let (rows, rest) = rows.as_chunks::<WIDTH>();
    let size: usize = rows.iter().map(|row| row[0] as usize).sum();
    if !rest.is_empty() || [units.len(), coefficients.len()] != [size; 2] {
        return Err(disagree());
    }
    let name_of = |row: &[u32; WIDTH]| texts.get(row[5] as usize);
    let names: usize = rows.iter().filter_map(name_of).map(String::len).sum();
    crate::memory::check_reading(
        (names + 2 * size_of::<Factor>() * rows.len() + 20 * size) as f64,
    )?;
    let numbers = texts.iter().map(|text| text.parse::<Decimal>().ok()).collect_vec();
    let number = |place: u32| numbers.get(place as usize).copied().flatten().ok_or_else(disagree);
    let bound = |place: u32| (place != NONE).then(|| number(place)).transpose();
    let mut members =
        units.into_iter().zip(coefficients).map(|(unit, own)| number(own).map(|own| (unit, own)));
    let factor = |row @ &[size, lower, upper, kind, weight, _]: &[u32; WIDTH]| {
        let cost = match kind {
            0 => Cost::Hard,
            1 => Cost::Once(number(weight)?),
            2 => Cost::Linear(number(weight)?),
            3 => Cost::Squared(number(weight)?),
            _ => return Err(disagree()),
        };
        let own: Vec<_> = members.by_ref().take(size as usize).try_collect()?;
        let mut factor = Factor::new(own, bound(lower)?, bound(upper)?, cost)?;
        factor.name = name_of(row).map(|name| name.as_str().into());
        Ok(factor)
    };
    rows.iter().map(factor).collect()
}
