//! Aligned sequences, in and out.

use crate::files::*;
use heatbath::formats::{Reading, TableOptions, read_table_for, write_filled, write_sequences};
use heatbath::machine::{Alphabet, Spelling, Unit};
use heatbath::{Machine, Result, States, Table, UNKNOWN};
use rand::{RngExt, SeedableRng};

const RNA: &str = ">a\nAC-U\n>b\nAGGU\n>c\nUCGA\n";
const FAMILY: &str = ">other/1-5\nMKw-LE\n>QUERY_HUMAN/11-15 a protein\nM-yALE\n>third\n-K.AIE\n";

fn fasta(sequences: &[&str]) -> String {
    sequences.iter().enumerate().map(|(row, letters)| format!(">s{row}\n{letters}\n")).collect()
}

/// A table at a glance, such as `1,2: AC -?`.
fn spelled(table: &Table) -> String {
    let names: Vec<&str> = table.columns().iter().map(|unit| &*unit.name).collect();
    let spelling = &table.columns()[0].spelling;
    let letter = |&state: &u8| if state == UNKNOWN { "?" } else { spelling.word(state) };
    let rows: Vec<String> =
        table.rows().rows().map(|row| row.iter().map(letter).collect()).collect();
    format!("{}: {}", names.join(","), rows.join(" "))
}

fn focus(name: &str) -> TableOptions {
    TableOptions { focus: Some(name.into()), ..TableOptions::default() }
}

fn identity(share: f64) -> TableOptions {
    TableOptions { identity: Some(share), ..TableOptions::default() }
}

fn machine_of(table: &Table) -> Machine {
    let mut machine = coins(table.columns().to_vec());
    machine.origin.preprocessing = table.preprocessing.clone();
    machine
}

fn read_for(text: &str, options: &TableOptions, machine: &Machine) -> Result<Reading> {
    read_table_for(&Folder::new().file("data", text), options, machine)
}

#[test]
fn every_format_gives_the_same_table() {
    let stockholm = "# STOCKHOLM 1.0\n#=GF ID x\n#=GS a DE one\n";
    for file in [
        RNA.into(),
        gzip(RNA),
        utf16(RNA),
        RNA.to_lowercase().into(),
        RNA.replace('\n', " \r\n\r\n").into(),
        RNA.replace('-', ".").into(),
        RNA.replace("AGGU", "aggu").into(),
        RNA.replace("AGGU", "AGgU").into(),
        b";old\n> a first, of three\nAC\n-U\n>b\nAG GU\n>c\nUCGA".into(),
        b">a\nA..C-U.\n>b\nAgaGGU.\n>c\nU.cCGAa\n".into(),
        b"#4\t1\n>ss_conf\n9876\n>a\nAC-U\n>b\nAgaGGU\n>c\nUcCGAa\n\0".into(),
        b">a\nAcC-U\n>b\nAGgGU\n>c\nUCGAa\n".into(),
        format!("{stockholm}a AC\nb AG\nc UC\n\na  .-U\n#=GR a PP .9*\nb  aGU\nc  .GA\n//\n")
            .into(),
        format!("{stockholm}a AC--U\nb AGAGU\nc UC-GA\n#=GC RF xx.xx\n//").into(),
        b"CLUSTAL W (1.83)\n\na AC 2\nb AG 2\nc UC 2\n   *\n\na -U\nb GU\nc GA\n".into(),
        b"Kalign (3.3) multiple sequence alignment\n\na AC-U\nb AGGU\nc UCGA\n".into(),
    ] {
        let shown = String::from_utf8_lossy(&file).into_owned();
        let reading = table_in(file).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
        assert_eq!(spelled(&reading.table), "1,2,3,4: AC-U AGGU UCGA", "{shown:?}");
        assert_eq!(Alphabet::of(reading.table.columns()), Some(Alphabet::Rna));
        assert_eq!(reading.row_names, ["a", "b", "c"]);
    }
}

#[test]
fn long_sequences_need_no_titles_and_no_known_banner() {
    let [a, b] = ["MKTAYIAKQRQISFVKSHFSRQ", "MKTA-IAKQRQLSFVKNHFSRQ"];
    let wanted = spelled(&table_in(fasta(&[a, b])).unwrap().table);
    for text in [
        format!("{a}\r\n{b}\r\n\r\n"),
        format!("PROBCONS version 1.12\n\nx  {a}\ny  {b}\n   **** ***\n"),
        format!("x {a}\ny {b}\n"),
    ] {
        assert_eq!(spelled(&table_in(text).unwrap().table), wanted);
    }
    assert_refused(table_in(format!("{a}\n{b}\n{}\n", &a[1..])), &["line 3", "21 columns"]);
    assert_eq!(
        glance(&table_in("status\nsingle\ncouple\nsingle\n").unwrap().table),
        "status: 1 0 1"
    );
}

#[test]
fn a_zero_byte_joins_the_hits_for_one_query() {
    let table = table_in(">q\nACGU\n>a\nAggC-U\n\0>q\nACGU\n>b\nUCGA\n\0").unwrap().table;
    assert_eq!(spelled(&table), "1,2,3,4: ACGU AC-U ACGU UCGA");
    assert_refused(table_in(">q\nACGU\n\0>r\nGGCU\n"), &["line 3", "second alignment"]);
}

#[test]
fn an_alphabet_of_the_users_own() {
    let own =
        |letters: &str| TableOptions { alphabet: letters.parse().ok(), ..TableOptions::default() };
    for text in [">a\n01-2\n>b\n2?10\n", "01-2\n2?10\n"] {
        let table = table_with(text, &own("012")).unwrap().table;
        assert_eq!(spelled(&table), "1,2,3,4: 01-2 2?10");
        assert_eq!(table.columns()[0].spelling.words(), ["-", "0", "1", "2"]);
        let again = read_for(text, &TableOptions::default(), &machine_of(&table)).unwrap();
        assert_eq!(again.table.rows(), table.rows());
    }
    assert_refused(table_with(fasta(&["HPPH", "HPCH"]), &own("HP")), &["(C)", "`alphabet`"]);
    assert_refused(table_in(fasta(&["ABJOABJO", "BAOJBAOJ"])), &["(B, J, O)", "`alphabet`"]);
    let votes = TableOptions { categorical: strings(&["all"]), ..TableOptions::default() };
    assert_eq!(table_with("Y,-\nN,Y\n-,N\n".repeat(9), &votes).unwrap().facts().alphabet, None);
    assert_eq!("-TGCA".parse::<Alphabet>().unwrap(), Alphabet::Dna);
    assert_refused("protien".parse::<Alphabet>(), &["protein, rna or dna"]);
}

#[test]
fn a_table_may_start_like_fasta() {
    assert_eq!(glance(&table_in(">50,b\ny,n\nn,y\n").unwrap().table), ">50,b: 10 01");
    assert_eq!(glance(&table_in(">50K\n<=50K\n>50K\n").unwrap().table), "1: 1 0 1");
}

#[test]
fn the_alphabet_is_told_from_the_letters_or_given() {
    let of = |sequences: &[&str], alphabet| {
        let options = TableOptions { alphabet, ..TableOptions::default() };
        table_with(fasta(sequences), &options).map(|read| read.facts().alphabet.unwrap())
    };
    assert_eq!(of(&["ACGT", "NNNN"], None).unwrap(), "DNA");
    assert_eq!(of(&["ACGU", "RYGU"], None).unwrap(), "RNA");
    assert_eq!(of(&["GAGAGAGAGAGT", "GAGAGAGAGAGL"], None).unwrap(), "protein");
    assert_eq!(of(&["ACGT"], Some(Alphabet::Protein)).unwrap(), "protein");
    assert_refused(of(&["MELF"], Some(Alphabet::Dna)), &["E, F, L, M", "`alphabet`"]);
}

#[test]
fn unknown_letters_are_missing_and_noted() {
    let reading = table_in(fasta(&["MKXLE", "MBZL*"])).unwrap();
    assert_eq!(spelled(&reading.table), "1,2,3,4,5: MK?LE M??L-");
    assert!(reading.notes[0].contains("3 letters (B, X, Z) as missing"), "{:?}", reading.notes);
}

#[test]
fn malformed_alignments() {
    for (text, parts) in [
        (">a\nACGT\n>b\nACG\n>c\nAC\n>d\nACGT\n", &["line 3", "\"b\"", "3 columns", "4"][..]),
        (">a\nACG\n>b\nACGT\n>c\nACGT\n", &["line 1", "\"a\""]),
        (">a\nACGT\n>b\nAcCGT\n>c\nAcgCG\n", &["line 5", "\"c\"", "3 columns"]),
        (">a\nACGT\n>b\n", &["line 3", "\"b\"", "truncated"]),
        (">a\nAC1T\n", &["line 2", "\"a\"", "'1'"]),
        (">a\n>b\n", &["no sequences"]),
        (">a\n..\n", &["only insert"]),
        ("# STOCKHOLM 1.0\na ACGT\nb ACG\n//\n", &["line 3", "\"b\""]),
        ("# STOCKHOLM 1.0\na ACGT\nb ACGT\n", &["truncated"]),
        ("# STOCKHOLM 1.0\na AC GT\n//\n", &["line 2", "name and its sequence"]),
        ("# STOCKHOLM 1.0\na AC\n//\n# STOCKHOLM 1.0\na AC\n//\n", &["line 4", "second"]),
    ] {
        assert_refused(table_in(text), &[&["data"], parts].concat());
    }
    assert_refused(table_with(RNA, &transposed()), &["`transpose`", "alignment"]);
    assert_refused(table_with("a\n0\n1\n", &focus("a")), &["`focus`", "no alignment"]);
    assert_refused(table_with(RNA, &focus("d")), &["\"d\"", "\"a\", \"b\""]);
    assert_refused(table_with(">a/1-2\nAC\n>a/5-6\nAG\n", &focus("a")), &["\"a/5-6\"", "in full"]);
}

#[test]
fn a_focus_keeps_and_numbers_its_own_residues() {
    for name in ["QUERY_HUMAN/11-15", "query_human"] {
        let reading = table_with(FAMILY, &focus(name)).unwrap();
        assert_eq!(spelled(&reading.table), "11,13,14,15: M-LE MALE -AIE");
        assert_eq!(reading.focus, Some(1));
    }
    let table = table_with(FAMILY, &focus("third")).unwrap().table;
    assert_eq!(spelled(&table), "1,2,3,4: K-LE -ALE KAIE");
}

#[test]
fn a_machine_finds_its_sites_again() {
    let machine = machine_of(&table_with(FAMILY, &focus("QUERY_HUMAN")).unwrap().table);
    let realigned = ">QUERY_HUMAN/11-15\n--MyALE\n>far\nWWMAIE\n";
    for options in [TableOptions::default(), focus("QUERY_HUMAN")] {
        for (text, rows) in [
            (FAMILY, "M-LE MALE -AIE"),
            (">held_out\nMWALQ\n", "MALQ"),
            (">sample\nMALQ\n", "MALQ"),
            (realigned, "MALE MAIE"),
        ] {
            let table = read_for(text, &options, &machine).unwrap().table;
            assert_eq!(spelled(&table), format!("11,13,14,15: {rows}"));
        }
    }
    let plain = TableOptions::default();
    assert_refused(
        read_for(">a\nMALEMALEMALEMALE\n", &plain, &machine),
        &["16 columns", "4 sites"],
    );
    let drop = TableOptions { drop: strings(&["2"]), ..plain.clone() };
    let machine = machine_of(&table_with(RNA, &drop).unwrap().table);
    for options in [&plain, &drop] {
        assert_eq!(spelled(&read_for(RNA, options, &machine).unwrap().table), "1,3,4: A-U AGU UGA");
    }
}

#[test]
fn the_machines_alphabet_decides() {
    let read = |text, spelling: Spelling| {
        read_for(text, &TableOptions::default(), &coins(Unit::numbered(4, &spelling)))
    };
    let dna = read(RNA, Alphabet::Dna.spelling()).unwrap().table;
    assert_eq!(spelled(&dna), "1,2,3,4: AC-T AGGT TCGA");
    let protein = read(">a\nACGT\n", Alphabet::Protein.spelling()).unwrap().table;
    assert_eq!(protein.rows().cells(), [1, 2, 6, 17]);
    assert_refused(read(RNA, Alphabet::Protein.spelling()), &["machine is of protein"]);
    assert_refused(read(RNA, Spelling::bits()), &["alignment", "not the sites"]);
}

#[test]
fn similar_sequences_share_a_count() {
    let text = fasta(&["AAAAAAAAAA", "AAAAAAAAAC", "CCCCCCCCCC"]);
    let reading = table_in(&text).unwrap();
    assert_eq!([0, 1, 2].map(|row| reading.table.weight(row)), [0.5, 0.5, 1.0]);
    let line = ("weights", "2 effective sequences at 80% identity".into());
    assert!(reading.summary().contains(&line), "{:?}", reading.summary());
    for (share, effective) in [(0.9, 2.0), (0.91, 3.0), (0.0, 3.0)] {
        assert_eq!(table_with(&text, &identity(share)).unwrap().facts().effective_rows, effective);
    }
    let machine = machine_of(&reading.table);
    for (learning, effective) in [(true, 2.0), (false, 3.0)] {
        let options = TableOptions { learning, ..TableOptions::default() };
        assert_eq!(read_for(&text, &options, &machine).unwrap().table.total_weight(), effective);
    }
    assert!(!table_in(fasta(&["ACGT", "ACGT"])).unwrap().table.is_distribution());
}

#[test]
fn reweighting_agrees_with_comparing_every_pair() {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    for (rows, width) in [(300, 10), (130, 64), (140, 400)] {
        let cells = (0..rows * width).map(|_| u8::from(random.random_bool(0.18))).collect();
        let counts: Vec<f64> = (0..rows).map(|row| (row % 3) as f64).collect();
        let table = Table::from_bits(States::new(rows, width, cells)).unwrap();
        let table = table.weighted(counts.clone()).unwrap().reweighted(0.7).unwrap();
        for (index, row) in table.rows().rows().enumerate().filter(|&(row, _)| counts[row] > 0.0) {
            let agree = |other: &[u8]| row.iter().zip(other).filter(|(a, b)| a == b).count();
            let others = table.rows().rows().zip(&counts);
            let near = others.filter(|(other, _)| 10 * agree(other) >= 7 * width);
            let near: f64 = near.map(|(_, count)| count).sum();
            assert_eq!(table.weight(index), counts[index] / near);
        }
    }
}

#[test]
fn sequences_are_written_as_fasta() {
    let folder = Folder::new();
    let reading = table_in(">a\nAC-N\n>b\nAGGU\n").unwrap();
    let (units, rows) = (reading.table.columns(), reading.table.rows());
    write_sequences(&folder.path("s.fa"), units, rows).unwrap();
    assert_eq!(folder.text("s.fa"), ">sample_1\nAC-N\n>sample_2\nAGGU\n");
    let filled = States::from_rows(4, [[1, 2, 0, 4], [1, 3, 3, 4]]);
    write_filled(&folder.path("f.fasta"), &reading, &filled).unwrap();
    assert_eq!(folder.text("f.fasta"), ">a\nAC-U\n>b\nAGGU\n");
    let bits = Unit::numbered(4, &Spelling::bits());
    assert_refused(write_sequences(&folder.path("s.fa"), &bits, rows), &[".csv"]);
}
