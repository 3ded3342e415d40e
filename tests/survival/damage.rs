//! Spools that were cut, damaged or written by another version.

use super::*;

/// A finished spool of 300 long marks, whose bytes `harm` changes.
fn harmed(harm: impl FnOnce(&mut Vec<u8>)) -> Sandbox {
    let sandbox = Sandbox::new();
    run(&mut trace(&sandbox, &["-f", "none"], &bulky_marks(300))).success();
    let mut bytes = fs::read(spool(&sandbox)).unwrap();
    harm(&mut bytes);
    fs::write(spool(&sandbox), bytes).unwrap();
    sandbox
}

#[test]
fn a_cut_or_damaged_spool_gives_the_rest_and_says_where() {
    let cut = |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() - 30_000);
    let flipped = |bytes: &mut Vec<u8>| *bytes.iter_mut().nth_back(30_000).unwrap() ^= 1;
    for (sandbox, cause) in [(harmed(cut), "cut short"), (harmed(flipped), "checksum")] {
        let kept = &numbers_by_thread(&labels(&export(&sandbox)))[&0];
        // A chunk holds at most 65 of them.
        assert!((300 - 65..300).contains(&kept.len()), "{kept:?}");
        assert_eq!((kept[0], kept.last()), (1, Some(&300)));
        let loss = &verdict(&sandbox)["lost"][0];
        assert_says(loss["cause"].as_str().unwrap(), cause);
        assert_says(loss["cause"].as_str().unwrap(), "at byte");
        assert!(loss["window"].is_object());
    }
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let sandbox = harmed(|bytes| bytes[8] = 2);
    let outcome = run(sandbox.rocscope(&["export"]).arg(spool(&sandbox)));
    assert!(!outcome.status.success());
    assert_says(&outcome.stderr, spool(&sandbox).to_str().unwrap());
    assert_says(&outcome.stderr, "format version 2");
    assert!(sandbox.files(".json").is_empty());
}
