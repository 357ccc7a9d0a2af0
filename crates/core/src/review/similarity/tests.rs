use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const LEAK: &str = "`load_profile` never closes the file handle when parsing fails, so descriptors leak";
const LEAK_AGAIN: &str =
    "A parse failure in loadProfile returns early without closing the handle, leaking a descriptor";
const TRAVERSAL: &str =
    "`load_profile` joins the user's name onto the path unchecked, which allows directory traversal";
const TRAVERSAL_AGAIN: &str = "Directory traversal: a user name with ../ is joined to the profiles path";

fn said<'a>(source: &'a str, text: &'a str) -> Claim<'a> {
    Claim { text, source, file: None, line: None }
}

fn at<'a>(file: &'a str, line: u32, claim: Claim<'a>) -> Claim<'a> {
    Claim { file: Some(file), line: Some(line), ..claim }
}

fn merges(a: Claim<'_>, b: Claim<'_>) -> bool {
    group(&[a, b]).len() == 1
}

fn merges_on_one_line(a: &str, b: &str) -> bool {
    merges(at("a.rs", 7, said("codex", a)), at("a.rs", 7, said("claude", b)))
}

#[test]
fn rewordings_merge_and_other_bugs_do_not() {
    let claims =
        [said("codex", LEAK), said("codex", TRAVERSAL), said("claude", TRAVERSAL_AGAIN), said("claude", LEAK_AGAIN)];
    assert_eq!(group(&claims), [[0, 3], [1, 2]]);
}

#[test]
fn russian_merges_across_inflections() {
    let claims = [
        said("codex", "Соединение с базой не закрывается при ошибке запроса, и пул исчерпывается"),
        said("claude", "Ошибки в запросах оставляют соединения открытыми: утечка из пула"),
        said("gemini", "При ошибке входа пароль пользователя попадает в журнал, и это не проверяется"),
    ];
    assert_eq!(group(&claims), [vec![0, 1], vec![2]]);
    assert!(merges(said("codex", "Счётчик отчётов"), said("claude", "счетчики отчета")));
}

#[test]
fn different_bugs_on_one_line_stay_apart() {
    for (a, b) in [
        (LEAK, TRAVERSAL),
        ("parse_retry_after_header panics on empty input", "parse_retry_after_header ignores dates"),
        ("Typo in `UserSessionStore.refreshToken`", "`UserSessionStore.refreshToken` is not awaited"),
        (
            "The query in find_orders is open to SQL injection",
            "The query in find_orders has no limit and loads every row",
        ),
        ("В `load_user_profile` не закрывается файл", "В `load_user_profile` возможен обход каталога"),
    ] {
        assert!(!merges_on_one_line(a, b), "{a} / {b}");
    }
}

#[test]
fn the_same_place_lowers_the_bar() {
    let a = "The loop runs one step past the final element and panics there";
    let b = "Inclusive upper bound makes this loop index beyond the buffer, causing a panic";
    assert!(!merges(said("codex", a), said("claude", b)));
    assert!(merges_on_one_line(a, b));
}

#[test]
fn the_same_mistake_in_two_places_is_two_bugs() {
    let here = at("a.rs", 10, said("codex", LEAK));
    let other = said("claude", LEAK);
    assert!(merges(here, at("a.rs", 25, other)));
    assert!(merges(here, Claim { file: Some("a.rs"), ..other }));
    assert!(!merges(here, at("a.rs", u32::MAX, other)));
    assert!(!merges(here, at("b.rs", 10, other)));
}

#[test]
fn a_claim_with_no_location_does_not_bridge_two_files() {
    let claims = [at("a.rs", 1, said("codex", LEAK)), said("gemini", LEAK), at("b.rs", 1, said("claude", LEAK_AGAIN))];
    assert_eq!(group(&claims), [vec![0, 1], vec![2]]);
}

#[test]
fn a_claim_about_two_bugs_does_not_chain_them() {
    let both = format!("{LEAK}. {TRAVERSAL}");
    let claims =
        [said("a", LEAK), said("b", LEAK_AGAIN), said("c", &both), said("d", TRAVERSAL), said("e", TRAVERSAL_AGAIN)];
    let groups = group(&claims);
    assert_eq!(groups.len(), 2);
    assert!(groups[0].starts_with(&[0, 1]) && groups[1].ends_with(&[3, 4]));
}

#[test]
fn one_reviewers_claims_merge_only_as_exact_copies() {
    assert!(!merges(said("codex", LEAK), said("codex", LEAK_AGAIN)));
    assert!(merges(said("codex", LEAK), said("codex", LEAK)));
}

#[test]
fn claims_without_content_stay_apart() {
    assert!(group(&[]).is_empty());
    for text in ["", "?! 🙂", "it is not there", "___"] {
        assert!(!merges_on_one_line(text, text), "{text}");
    }
}

#[test]
fn thousands_of_claims_in_the_same_words_find_their_partners() {
    let texts: Vec<[String; 2]> = (0..1500)
        .map(|n| [format!("Handler {n} leaks its socket"), format!("The socket leaks in handler {n}")])
        .collect();
    let claims: Vec<_> = texts.iter().flat_map(|[a, b]| [said("codex", a), said("claude", b)]).collect();
    let expected: Vec<_> = (0..1500).map(|n| [2 * n, 2 * n + 1]).collect();
    assert_eq!(group(&claims), expected);
}

fn any_claim() -> impl Strategy<Value = Claim<'static>> {
    use proptest::{option, sample::select};
    let texts = select(&[LEAK, LEAK_AGAIN, TRAVERSAL, TRAVERSAL_AGAIN, ""][..]);
    let files = option::of(select(&["a.rs", "b.rs"][..]));
    (texts, select(&["a", "b", "c"][..]), files, option::of(1..60u32)).prop_map(|(text, source, file, line)| Claim {
        text,
        source,
        file,
        line,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(64) })]

    #[test]
    fn any_order_gives_the_same_partition(
        claims in proptest::collection::vec(any_claim(), 12),
        order in Just((0..12usize).collect::<Vec<_>>()).prop_shuffle(),
    ) {
        let shuffled: Vec<_> = order.iter().map(|&index| claims[index]).collect();
        let mut groups = group(&shuffled);
        for members in &mut groups {
            members.iter_mut().for_each(|member| *member = order[*member]);
            members.sort_unstable();
        }
        groups.sort_unstable();
        prop_assert_eq!(&groups, &group(&claims));

        let mut all = groups.concat();
        all.sort_unstable();
        prop_assert!(all.into_iter().eq(0..12));
    }
}
