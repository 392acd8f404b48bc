//! The singular and plural of an English word, in British and American spelling.

use std::sync::LazyLock;

use saytag_common::inflection::singular;
use saytag_common::lexicon::Lexicon;
use saytag_common::starter;
use saytag_common::word_classes::is_function_word;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(starter::lexicon);

/// Singular and plural, where neither an ending nor [`singular`] relates them.
const IRREGULAR_PLURALS: &str = "alga/algae antenna/antennae cactus/cacti dwarf/dwarves elf/elves fungus/fungi \
    half/halves hoof/hooves larva/larvae life/lives loaf/loaves louse/lice nebula/nebulae oasis/oases octopus/octopi \
    quiz/quizzes scarf/scarves sheaf/sheaves wharf/wharves fisherman/fishermen gentleman/gentlemen snowman/snowmen \
    grandchild/grandchildren";

/// British and American. They are replaced anywhere in a word, as in "watercolours". A general rule such as
/// our/or would also join "tour" and "tor".
const SPELLINGS: &str = "aeroplane/airplane ageing/aging aluminium/aluminum amoeb/ameb anaem/anem anaesth/anesth \
    analogue/analog analyse/analyze arbour/arbor archaeo/archeo armour/armor artefact/artifact \
    behaviour/behavior calibre/caliber cancell/cancel catalogue/catalog centre/center centred/centered \
    chequered/checkered chilli/chili colour/color cosy/cozy counsell/counsel defence/defense dialogue/dialog \
    disc/disk doughnut/donut draught/draft encyclopaed/encycloped endeavour/endeavor favour/favor fibre/fiber \
    flavour/flavor foetus/fetus fuell/fuel gaol/jail glamour/glamor grey/gray harbour/harbor honour/honor humour/humor \
    jewellery/jewelry jewell/jewel kerb/curb labell/label labour/labor licence/license liquorice/licorice \
    litre/liter lustre/luster manoeuvre/maneuver marvell/marvel mediaeval/medieval metre/meter modell/model \
    mollusc/mollusk mould/mold moult/molt moustache/mustache neighbour/neighbor ochre/ocher odour/odor \
    offence/offense omelette/omelet paediatr/pediatr palaeo/paleo panell/panel parlour/parlor plough/plow \
    practise/practice programme/program pyjama/pajama rumour/rumor sabre/saber saviour/savior savour/savor \
    sceptic/skeptic sceptre/scepter signall/signal smoulder/smolder snorkell/snorkel sombre/somber spectre/specter \
    splendour/splendor sulphur/sulfur theatre/theater travell/travel tumour/tumor tyre/tire vapour/vapor \
    vigour/vigor whisky/whiskey woollen/woolen yoghurt/yogurt";

/// British and American, at the end of a word.
const ENDINGS: &str = "ise/ize ises/izes ised/ized iser/izer isers/izers ising/izing isation/ization isations/izations";
/// Before such an ending. It keeps "prize" and "prise" apart.
const MIN_STEM_BYTES: usize = 4;

/// The terms under which the index may hold the lower-case `word` and its other forms. Its own term is the first.
pub fn list_terms(word: &str) -> Vec<String> {
    let mut terms = vec![singular(word).into_owned()];
    for spelling in list_spellings(word) {
        for form in list_numbers(&spelling) {
            let term = singular(&form).into_owned();
            // The term of "toes" is "to", which nearly every transcript has.
            if !terms.contains(&term) && !is_function_word(&term) {
                terms.push(term);
            }
        }
    }
    terms
}

/// Each pair of a table, in both directions.
fn list_pairs(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.split_whitespace().filter_map(|pair| pair.split_once('/')).flat_map(|(a, b)| [(a, b), (b, a)])
}

fn list_spellings(word: &str) -> Vec<String> {
    let mut spellings = vec![word.to_owned()];
    for (from, to) in list_pairs(SPELLINGS) {
        if word.contains(from) {
            spellings.push(word.replacen(from, to, 1));
        }
    }
    for (from, to) in list_pairs(ENDINGS) {
        for spelling in spellings.clone() {
            if let Some(stem) = spelling.strip_suffix(from).filter(|stem| stem.len() >= MIN_STEM_BYTES) {
                spellings.push(format!("{stem}{to}"));
            }
        }
    }
    spellings
}

/// The word, and what may be its singular or plural.
fn list_numbers(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    forms.extend(list_pairs(IRREGULAR_PLURALS).filter(|(from, _)| *from == word).map(|(_, to)| to.to_owned()));
    for ending in ["s", "es"] {
        if is_regular_plural(word, ending) {
            forms.push(format!("{word}{ending}"));
        }
        if let Some(stem) = word.strip_suffix(ending).filter(|stem| is_regular_plural(stem, ending)) {
            forms.push(stem.to_owned());
        }
    }
    forms
}

/// Whether `stem` and `ending` can be the plural of `stem`.
fn is_regular_plural(stem: &str, ending: &str) -> bool {
    let fits_stem = match ending {
        "es" => stem.ends_with(['s', 'x', 'z', 'o']) || stem.ends_with("ch") || stem.ends_with("sh"),
        _ => !stem.ends_with('s'),
    };
    if !fits_stem || stem.len() < 3 {
        return false;
    }
    match (LEXICON.get(stem), LEXICON.get(&format!("{stem}{ending}"))) {
        // "Copses" is not the plural of "cops", nor "doses" that of "DOS".
        (Some(stem), Some(plural)) if ending == "es" => !stem.inflected && !stem.name && plural.inflected,
        (Some(stem), Some(plural)) => !stem.inflected && !plural.name,
        (Some(stem), None) => !stem.inflected,
        // A word of its own, such as "Paris".
        (None, Some(_)) => false,
        (None, None) => true,
    }
}
