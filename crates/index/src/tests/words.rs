//! Names that look like other words, and the forms that a word has in each language.

use super::*;

/// Asserts that each query puts its own text first, wherever that stands among the others.
fn assert_each_finds_its_own(cases: &[(&str, &str)]) {
    let mut cases = cases.to_vec();
    for _ in 0..2 {
        cases.reverse();
        let bodies: Vec<_> = cases.iter().map(|&(_, text)| text).collect();
        for (own, (query, _)) in (0..).zip(&cases) {
            assert_eq!(order(&bodies, query).first(), Some(&own), "{query}");
        }
    }
}

#[test]
fn a_symbol_is_part_of_a_name() {
    assert_each_finds_its_own(&[
        ("C", "Plan C is to wait for a very long while."),
        ("C#", "The tool is written in C#."),
        ("c++", "The tool is written in (C++17)."),
        ("F#", "F♯, or else F."),
        ("A+", "An A+ for the glaze."),
        ("notepad++", "Open it in Notepad++ and save."),
        ("notepad", "A notepad."),
        (".NET", "It runs on .NET and nowhere else."),
        ("net", "A net."),
    ]);
    assert_eq!(order(&["b+c, page#c and c#top"], "c"), [0]);
}

#[test]
fn a_name_that_is_also_a_stop_word_counts() {
    let others = "It may be that it will go well for us, and it can.";
    for (query, own, rival) in [
        ("Go error handling", "Go error handling, at some length", "Rust error handling"),
        ("how does go handle errors", "Errors are handled as values in Go", "Rust handles errors"),
        ("IT budget", "The IT budget for next year", "HR budget: it is what it is"),
        ("it budget", "The IT budget for next year", "HR budget"),
        ("what is the budget of IT this year", "The IT budget for the year", "HR budget year"),
        ("US sales", "Sales in the US rose", "EU sales"),
        ("invoices for May", "Invoices sent in May", "June invoices"),
        ("what did Will say about the kiln", "Will cleaned the kiln", "Kim's kiln"),
        ("plan a", "Plan A is hard work", "Plan B"),
        ("vitamin D dose", "One dose of vitamin D daily", "Vitamin C dose"),
        ("after firing", "Cleaning after firing", "Before firing"),
    ] {
        assert_eq!(order(&[rival, others, others, own], query)[0], 3, "{query}");
    }
}

#[test]
fn the_capitals_of_a_title_or_of_pasted_text_make_no_name() {
    let bodies = ["The Use of Plan A", "kiln"];
    let pasted = format!("Notes on the kiln A new one {}", "was built there ".repeat(10));
    for query in ["Notes On The Use Of Kilns", &pasted] {
        assert_eq!(order(&bodies, query), [1], "{query}");
    }
}

/// A short sentence in each language, and another form of one of its words.
const INFLECTED: [(&str, &str); 33] = [
    ("печь", "Купить глазурь для печи."),
    ("Glasur", "Die Glasuren sind trocken."),
    ("Werkstatt", "Werkstätten aufräumen"),
    ("Lieferung", "Lieferungen abholen"),
    ("cocción", "Las cocciones son lentas."),
    ("cheval", "Les chevaux sont dehors."),
    ("panela", "As panelas estão no armário."),
    ("smalto", "Gli smalti sono asciutti."),
    ("boek", "De boeken zijn droog."),
    ("ugn", "Ugnarna är varma."),
    ("hylde", "Hylderne er tomme."),
    ("leire", "Leiren er våt og tung."),
    ("uuni", "Uunit ovat kuumia."),
    ("książka", "Nie ma książki na stole."),
    ("hrnek", "Hrnky jsou na stole."),
    ("fırın", "Fırınlar çok sıcak."),
    ("kemence", "A kemencében nem maradt semmi."),
    ("cuptor", "Cuptorul este fierbinte."),
    ("bakar", "Keramik itu dibakar kemarin."),
    ("finestra", "Les finestres estan obertes."),
    ("knjiga", "Knjige su na stolu."),
    ("krosnis", "Krosnyje yra karšta."),
    ("raamat", "Raamatud ei ole siin."),
    ("labe", "Labeak beroak dira."),
    ("pordo", "La pordoj estas fermitaj."),
    ("вікно", "Вікна відчинені."),
    ("φούρνος", "Οι φούρνοι είναι ζεστοί."),
    ("քաղաք", "Քաղաքները մեծ են։"),
    ("كتاب", "الكتاب على الطاولة"),
    ("درخت", "درختان در باغ هستند"),
    ("लड़का", "लड़कों ने खाना खाया है"),
    ("घर", "घरहरू ठूला छन्"),
    ("வீடு", "வீடுகள் உயரமானவை"),
];

#[test]
fn words_are_found_by_their_other_forms_in_many_languages() {
    // Said five times over, a sentence leaves no doubt of its language.
    for times in [1, 5] {
        let bodies: Vec<_> =
            INFLECTED.iter().map(|(_, text)| format!("{text} ").repeat(times)).collect();
        let bodies: Vec<_> = bodies.iter().map(String::as_str).collect();
        let index = index_of(bodies.iter().map(|text| body(text)));
        let mut missed = Vec::new();
        for (slot, (word, _)) in (0..).zip(INFLECTED) {
            let window =
                index.query(word).densest_window(bodies[slot as usize], index.languages(slot), 9);
            if order(&bodies, word) != [slot] || window.is_none() {
                missed.push(format!("{word}: {:?}", order(&bodies, word)));
            }
        }
        assert_eq!(missed, [""; 0], "{times}");
    }
}

#[test]
fn a_word_as_written_is_found_with_or_without_its_accents_in_any_language() {
    for (_, text) in INFLECTED {
        for times in [1, 5] {
            let (accented, bare) =
                (format!("{text} ").repeat(times), text.split(' ').map(crate::analysis::fold));
            let bare = format!("{} ", bare.collect::<Vec<_>>().join(" ")).repeat(times);
            for word in text.split(' ').chain(bare.split_whitespace()) {
                assert_eq!(order(&[&accented, &bare], word).len(), 2, "{word}");
            }
        }
    }
}

#[test]
fn other_languages_neither_outrank_english_nor_blur_it() {
    let german = "Der Collector ist ein Dienst, und er wird mit der Zeit von uns gestartet.";
    let bodies = [
        german,
        "The collector is a service that we start.",
        "The collector, again.",
        "Collector setup",
    ];
    assert_eq!(order(&bodies, "collector")[3], 0);
    let bodies = ["We care for the carer and the planet.", "Care plan", "Market research", german];
    for query in ["car", "mark", "plane"] {
        assert_eq!(order(&bodies, query), [0_u32; 0], "{query}");
    }
    let with_foreign_names = [
        "Rent a car in Los Angeles",
        "Los Angeles car rental",
        "Café plan",
        "José has a hat",
        "Rat problem at Rio de Janeiro office",
    ];
    for query in ["care", "cargo", "plane", "planet", "hate", "rate", "ratio"] {
        assert_eq!(order(&with_foreign_names, query), [0_u32; 0], "{query}");
    }
}

#[test]
fn ranking_across_languages_depends_on_the_set_of_documents_alone() {
    let words =
        ["Glasur", "Glasuren", "Glasurer", "der", "und", "och", "är", "the", "печь", "печи"];
    let mut rng = StdRng::seed_from_u64(5);
    let mut text = || {
        (0..rng.random_range(1..30))
            .map(|_| format!("{} ", words.choose(&mut rng).unwrap()))
            .collect::<String>()
    };
    let [old, new] = [(); 2].map(|()| (0..900).map(|_| body(&text())).collect::<Vec<_>>());
    let mut index = index_of(old.clone());
    for slot in (0..900).rev() {
        index.remove(slot, &old[slot as usize]);
        index.insert(slot, &new[slot as usize]);
    }
    let cold = index_of(new);
    for query in ["Glasur", "Glasuren печь", "печи und"] {
        let all = rank(&cold, query, usize::MAX);
        assert_eq!(rank(&index, query, usize::MAX), all, "{query}");
        assert_eq!(rank(&index, query, 8), all[..8], "{query}");
    }
}
