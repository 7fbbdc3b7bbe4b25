//! A program written for the API of the first release. It must go on compiling as it is.

use std::collections::HashSet;
use std::ops::Range;

use superk::{DeviceChoice, Error, Order, Params, Resources, SuperKmer, SuperKmers, superkmers};

const SAMPLE: &str = "data/SRR059298_20k.fq.gz";

fn describe(error: &Error) -> String {
    match error {
        Error::Usage(message) => format!("usage: {message}"),
        Error::Input { file, cause, .. } => format!("input: {file}: {}", cause.len()),
        Error::Io { file, cause, .. } => format!("io: {file}: {:?}", cause.kind()),
        Error::Device(message) => format!("device: {message}"),
        _ => "other".into(),
    }
}

#[test]
fn a_program_for_the_first_release_runs() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let orders = HashSet::from([Order::Lex, Order::Hash, Order::Signature]);
    assert!(orders.contains(&Order::default()));
    let params: Params = Params::new(5, 3, Order::Lex)?.forward(false);
    assert_eq!((params.k(), params.m()), (5, 3));

    let found: Vec<SuperKmer> = superkmers(b"GATTACAGGC", params)?;
    let first: (&[u8], Range<u64>, &str, &[u8]) =
        (found[0].name(), found[0].range(), found[0].minimizer(), found[0].bases());
    assert_eq!(first, (&b""[..], 0..6, "AAT", &b"GATTAC"[..]));

    let stream: SuperKmers = SuperKmers::open(SAMPLE, Params::new(31, 4, Order::Lex)?)?;
    let all = std::thread::spawn(|| stream.collect::<Result<Vec<_>, Error>>()).join().unwrap()?;
    assert_eq!(all.len(), 69_732);

    assert!(describe(&Params::new(3, 5, Order::Lex).unwrap_err()).starts_with("usage"));
    assert!(describe(&superkmers(b"AC1", params).unwrap_err()).starts_with("input: sequence"));
    assert_eq!(describe(&SuperKmers::open("none", params).unwrap_err()), "io: none: NotFound");
    let absent_card = Resources::new().device(DeviceChoice::Gpu(Some(999)));
    let no_card = SuperKmers::open_with(SAMPLE, params, &absent_card).unwrap_err();
    assert!(describe(&no_card).starts_with("device"));
    Ok(())
}
