//! The short name that friends tell each other.

use alloc::string::String;
use core::fmt;
use core::str::FromStr;

use serde::{Deserialize, Serialize};

/// No two of them look alike.
const ALPHABET: &[u8; 26] = b"23456789ACDEFHJKMNPQRTUWXY";
const GROUP: usize = 3;

/// A room's code, such as `KQ7-4FD`. When it is read, case, spaces and dashes do not matter, and a
/// letter that no code has is taken for the one that it looks like.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RoomCode(String);

/// Why a text is no [`RoomCode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CodeError {
    /// It has so many characters.
    #[error("a code has 6 or 9 letters and digits, not {0}")]
    WrongLength(usize),
    /// It has this character.
    #[error("no code has a {0:?} in it")]
    WrongCharacter(char),
}

impl RoomCode {
    /// Six characters, or nine for a room that `is_lasting`, and so gives a guesser more time.
    pub fn random(entropy: [u8; 8], is_lasting: bool) -> Self {
        let (mut rest, base) = (u64::from_le_bytes(entropy), ALPHABET.len() as u64);
        let draw = |_| {
            let digit = rest % base;
            rest /= base;
            ALPHABET.get(digit as usize).map(|&it| char::from(it))
        };
        Self((0..if is_lasting { 3 * GROUP } else { 2 * GROUP }).filter_map(draw).collect())
    }
}

impl FromStr for RoomCode {
    type Err = CodeError;

    fn from_str(text: &str) -> Result<Self, CodeError> {
        let read = |typed: char| {
            // Chinese and Japanese keyboards give wide forms.
            let narrow = (typed as u32).checked_sub(0xfee0).filter(|it| (0x21..0x7f).contains(it));
            let letter = match narrow.and_then(char::from_u32).unwrap_or(typed).to_ascii_uppercase()
            {
                '-'
                | '_'
                | '.'
                | '\u{200b}'..='\u{2015}'
                | '\u{2212}'
                | '\u{30fc}'
                | '\u{feff}' => return None,
                space if space.is_whitespace() => return None,
                'Z' => '2',
                'S' => '5',
                'G' => '6',
                'B' => '8',
                'V' => 'U',
                'O' | '0' => 'Q',
                'I' | 'L' | '1' => 'J',
                other => other,
            };
            let is_known = u8::try_from(letter).is_ok_and(|it| ALPHABET.contains(&it));
            Some(if is_known { Ok(letter) } else { Err(CodeError::WrongCharacter(typed)) })
        };
        let code: String = text.chars().filter_map(read).collect::<Result<_, _>>()?;
        if [2 * GROUP, 3 * GROUP].contains(&code.len()) {
            Ok(Self(code))
        } else {
            Err(CodeError::WrongLength(code.len()))
        }
    }
}

impl TryFrom<String> for RoomCode {
    type Error = CodeError;

    fn try_from(text: String) -> Result<Self, CodeError> {
        text.parse()
    }
}

impl fmt::Display for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dashed = self.0.char_indices().flat_map(|(index, letter)| {
            (index > 0 && index % GROUP == 0).then_some('-').into_iter().chain([letter])
        });
        f.pad(&String::from_iter(dashed))
    }
}

impl fmt::Debug for RoomCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn careless_typing_gives_the_same_code() {
        for typed in [
            "KQ7-4FD",
            " kq74fd\n",
            "k o 7 – 4 f d",
            "K07_4FD.",
            "ｋｑ７－４ＦＤ",
            "\u{feff}KQ7\u{a0}4FD",
        ] {
            assert_eq!(typed.parse::<RoomCode>().unwrap().to_string(), "KQ7-4FD", "{typed}");
        }
        assert_eq!("zsg-bvl".parse::<RoomCode>().unwrap().to_string(), "256-8UJ");
    }

    #[test]
    fn what_cannot_be_a_code_says_why() {
        assert_eq!("KQ7-4F".parse::<RoomCode>(), Err(CodeError::WrongLength(5)));
        assert_eq!("".parse::<RoomCode>(), Err(CodeError::WrongLength(0)));
        assert_eq!("KQ7-4Fé".parse::<RoomCode>(), Err(CodeError::WrongCharacter('é')));
    }

    #[test]
    fn a_random_code_reads_back() {
        for seed in 0..=255 {
            let code = RoomCode::random([seed; 8], seed % 2 == 0);
            assert_eq!(code.to_string().parse(), Ok(code));
        }
    }
}
