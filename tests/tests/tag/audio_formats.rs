use saytag_tests::*;

#[test]
fn what_cameras_and_phones_record_gives_the_same_tags() {
    let card = Card::default();
    let formats = [
        ("eight-bit.wav", "-ar 8000 -c:a pcm_u8"),
        ("mu-law.wav", "-ar 8000 -c:a pcm_mulaw"),
        ("adpcm.wav", "-ar 11025 -c:a adpcm_ima_wav"),
        ("stereo.wav", "-ar 48000 -ac 2 -c:a pcm_s24le"),
        ("right-only.wav", "-af pan=stereo|c1=c0"),
        ("quiet.wav", "-af volume=0.01"),
        ("phone.m4a", "-ar 44100 -c:a aac"),
        ("messenger.opus", "-c:a libopus"),
        ("browser.webm", "-c:a libopus"),
        ("recorder.mp3", "-ar 22050"),
        ("lossless.flac", "-ar 96000"),
    ];
    for (name, options) in formats {
        card.converted(name, &format!("-i {} {options}", GARDEN.0));
    }
    let run = card.tag("");
    for (name, _) in formats {
        assert_eq!(run.tags(&format!("{}.JPG", name.split_once('.').unwrap().0)), GARDEN.1, "{name}");
    }
}

#[test]
fn extra_and_odd_sized_chunks_before_the_sound_change_nothing() {
    let card = Card::with_one_shot();
    let plain = card.read("IMG_1.WAV");
    let mut wav =
        [&plain[..12], b"JUNK\x03\0\0\0abc\0", &plain[12..36], b"note\x05\0\0\0hello\0", &plain[36..]].concat();
    let size = wav.len() as u32 - 8;
    wav[4..8].copy_from_slice(&size.to_le_bytes());
    card.write("IMG_1.WAV", wav);
    assert_eq!(card.tag("").tags("IMG_1.JPG"), BEACH.1);
}

#[test]
fn a_wav_that_was_written_as_a_stream_is_read() {
    let card = Card::with_one_shot();
    let mut wav = card.read("IMG_1.WAV");
    wav[4..8].fill(0xFF);
    wav[40..44].fill(0xFF);
    card.write("IMG_1.WAV", wav);
    assert_eq!(card.tag("").tags("IMG_1.JPG"), BEACH.1);
}

#[test]
fn a_memo_over_ten_minutes_is_refused_before_the_model_is_needed() {
    let card = Card::default();
    card.converted("long.flac", "-f lavfi -i anullsrc=r=8000:cl=mono -t 605");
    let run = Run::of(card.command("tag --offline .").env("SAYTAG_MODELS", card.home())).failed();
    run.says("long.flac: the memo is longer than 10 minutes");
}

#[test]
fn rf64_and_odd_sized_list_chunks_are_tagged() {
    let card = Card::with_one_shot();
    card.converted("rf64.wav", &format!("-i {} -rf64 always", BEACH.0));
    let plain = card.read("IMG_1.WAV");
    for (stem, padding) in [("IMG_1", &b"\0"[..]), ("unpadded", b"")] {
        let mut wav = [&plain[..36], b"LIST\x0f\0\0\0INFOIART\x03\0\0\0me\0", padding, &plain[36..]].concat();
        let size = wav.len() as u32 - 8;
        wav[4..8].copy_from_slice(&size.to_le_bytes());
        card.photo(&format!("{stem}.JPG"), TAKEN);
        card.write(&format!("{stem}.WAV"), wav);
    }
    let run = card.tag("");
    assert_eq!(["rf64.JPG", "IMG_1.JPG", "unpadded.JPG"].map(|photo| run.tags(photo)), [BEACH.1; 3]);
}

#[test]
fn opposite_polarity_and_noise_in_one_channel_are_tagged() {
    let card = Card::default();
    card.converted("inverted.wav", &format!("-i {} -af pan=stereo|c0=c0|c1=-1*c0", GARDEN.0));
    card.converted("hiss.wav", &format!("-i {} -af aeval=1.8*random(0)-0.9|0.3*val(0):c=stereo", GARDEN.0));
    let run = card.tag("");
    assert_eq!([run.tags("inverted.JPG"), run.tags("hiss.JPG")], [GARDEN.1; 2]);
}

#[test]
fn qta_memo_with_spatial_track_is_tagged() {
    let card = Card::default();
    card.converted("memo.qta", &format!("-i {} -map 0 -map 0 -c:a:0 alac -c:a:1 aac -f mov", GARDEN.0));
    // The first track gets the type of Apple's spatial codec, which only Apple decodes.
    let mut bytes = card.read("memo.qta");
    let offset = bytes.windows(4).position(|window| window == b"alac").unwrap();
    bytes[offset..offset + 4].copy_from_slice(b"apac");
    card.write("memo.qta", bytes);
    assert_eq!(card.tag("").tags("memo.JPG"), GARDEN.1);
}

#[test]
fn file_with_video_track_is_not_a_memo() {
    let card = Card::default();
    let inputs = format!("-i {} -f lavfi -i color=s=128x96:d=1", GARDEN.0);
    card.converted("first.3gp", &format!("{inputs} -c:v h263 -c:a aac"));
    card.converted("second.webm", &format!("{inputs} -c:v libvpx -c:a libopus"));
    card.converted("third.m4a", &format!("{inputs} -c:v mpeg4 -c:a aac -f mp4"));
    assert_eq!(card.tag("").says("3 without a memo").output, "");
}
