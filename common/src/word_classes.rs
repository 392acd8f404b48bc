//! The closed classes of English words that tagging treats apart.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Class {
    /// Never a tag, and announces a noun.
    Determiner,
    /// Never a tag.
    Glue,
    /// Grammar inside a sentence, but a tag when it is said by itself: "down", "May", "me".
    Grammar,
    Offensive,
}

const DETERMINERS: &str = "a an the this these those my your his her its our their some any each every another";
const GLUE: &str = "and or but nor if so than then that of to at as by for from with into onto is are was were be been \
    am has have had does do did would could should shall it he she we they you i them him who whom whose which \
    i'm i've i'll it's that's there's here's he's she's we're they're you're let's don't doesn't didn't isn't aren't \
    can't won't uh um er erm hmm mm ah oh okay ok yeah thank thanks etc very also";
const GRAMMAR: &str = "in on off up down out over under above below behind beside besides between among near next \
    about across along around after before against through throughout during toward towards past within without \
    inside outside beneath underneath upon until since while where when why how what here there me us myself \
    himself herself itself themselves can may might must will being having not no yes just only too again still \
    all both other others such more most much many few several one something anything someone somebody anybody everybody nobody because";
const OFFENSIVE: &str = "anal anus arse arsehole ass asshole bastard bitch blowjob boob boobs bullshit chink clit cock \
    coon crap cum cunt dick dildo dyke fag faggot fuck fucked fucker fucking gook hooker horny jizz kike milf \
    motherfucker nazi negro nigga nigger paki penis piss porn porno prick pussy rape rapist retard retarded sex sexy \
    shit shitty slut spic tit tits tranny twat vagina wank wanker whore wop";

static CLASSES: LazyLock<HashMap<&str, Class>> = LazyLock::new(|| {
    [(DETERMINERS, Class::Determiner), (GLUE, Class::Glue), (GRAMMAR, Class::Grammar), (OFFENSIVE, Class::Offensive)]
        .into_iter()
        .flat_map(|(words, class)| words.split_whitespace().map(move |word| (word, class)))
        .collect()
});

pub fn class(key: &str) -> Option<Class> {
    CLASSES.get(key).copied()
}

/// Whether a list of words, with spaces between them, has this one in any letter case.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each.eq_ignore_ascii_case(word))
}

/// A word that only holds a sentence together.
pub fn is_function_word(key: &str) -> bool {
    class(key).is_some_and(|class| class != Class::Offensive)
}

pub fn is_never_a_tag(key: &str) -> bool {
    matches!(class(key), Some(Class::Determiner | Class::Glue))
}

/// Whether any word of a tag is offensive, in the singular or the plural.
pub fn is_offensive(key: &str) -> bool {
    key.split([' ', '-'])
        .flat_map(|word| [word, word.strip_suffix('s').unwrap_or(word)])
        .any(|word| class(word) == Some(Class::Offensive))
}
