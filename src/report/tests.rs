use super::*;
use crate::Silent;
use crate::machine::{Builder, Graph, Kind, Potential, Spelling, Unit};
use crate::testing::{mixed, spins, weighted};

/// A page, which must have no number that is not one.
fn page_of(machine: &Machine) -> String {
    let page = page(machine, None, &Options::default(), &Silent).unwrap();
    assert!(!page.contains("\"NaN") && !page.contains("inf\""));
    page
}

#[test]
fn a_network_of_any_kinds_has_a_node_for_each_unit_whatever_its_scale() {
    let mut units = mixed(&[1, 3]);
    units.push(Unit::visible("scale", Spelling::ordered(["low", "mid", "high"]).unwrap()));
    units.push(Unit::visible("income", Spelling::real()));
    let [first, second] = [1.0, 4096.0].map(|unit: f64| {
        let mut builder = Builder::new(units.clone());
        builder.add(&[0, 1], 0.9).add(&[0, 6], -0.6).add(&[0, 7], 0.5 / unit);
        builder.set_potential(3, Potential { centre: 0.0, precision: unit.powi(-2) });
        builder.build().unwrap()
    });
    let (page, lines) = (page_of(&first), summary(&first));
    assert!(page == page_of(&second) && lines == summary(&second));
    assert_eq!(lines[0].1, "4 units (1 categorical, 1 ordered, 1 real), 3 couplings");
    for edge in ["1 – income: 0.5<", "1 – scale: -0.2449<", "1 – 2: 0.4243<"] {
        assert!(page.contains(edge), "{edge}");
    }
}

#[test]
fn hidden_units_of_every_kind_and_population_weights_have_a_page() {
    for kind in [Kind::Real, Kind::Rectified, Kind::Binomial(4)] {
        let hidden = Unit { spelling: Spelling::of_kind(kind).unwrap(), ..Unit::hidden("h") };
        for (spelling, shown) in
            [(Spelling::real(), "Hidden units are dark"), (Alphabet::Dna.spelling(), "Contact map")]
        {
            let mut builder =
                Builder::new([Unit::numbered(3, &spelling), vec![hidden.clone()]].concat());
            let slots = 3 * Unit::visible("", spelling).slot_count() as u32;
            builder.add(&[1, slots], 0.3).add(&[slots - 1, slots], -0.2);
            let machine = builder.build().unwrap();
            assert!(page_of(&machine).contains(shown), "{kind}");
            assert!(summary(&machine)[0].1.contains(&kind.to_string()));
        }
    }
    let pairs = weighted(Graph::complete(spins(3)).unwrap(), 1.0, 0);
    let page = page_of(&pairs.with_population(&[2.0, 0.0, 0.5, -1.0]).unwrap());
    assert!(page.contains("Population weights") && page.contains("K-pairwise"));
    assert!(!page.contains("onstraint"));
}
