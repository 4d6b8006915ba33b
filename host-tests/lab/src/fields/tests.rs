use std::collections::BTreeMap;

use fdsync_core::math::{Fixed, Rng, Vec2, fixed, wide};
use serde::{Serialize, Serializer};

use super::{Packed, Tally, diff, flatten};

fn lines(value: &impl Serialize) -> Vec<String> {
    flatten(value).unwrap().iter().map(|(path, text)| format!("{path} = {text}")).collect()
}

/// Also holds the comparison of packed values to that of lists.
fn differences(left: &impl Serialize, right: &impl Serialize) -> Vec<String> {
    let listed = diff(&flatten(left).unwrap(), &flatten(right).unwrap());
    let mut packed = Tally::default();
    packed.compare("", &Packed::of(left).unwrap(), &Packed::of(right).unwrap());
    assert_eq!(packed.listed.len(), listed.len());
    assert!(packed.listed.iter().all(|it| listed.contains(it)), "{:?}", packed.listed);
    listed.iter().map(ToString::to_string).collect()
}

#[derive(Serialize)]
enum Order {
    Wait,
    Follow(u8),
    Swap(u8, char),
    Go { to: Option<Vec2> },
}

#[test]
fn every_shape_gets_a_path_that_reads_like_rust() {
    #[derive(Serialize)]
    struct Army {
        orders: Vec<Order>,
        gold: BTreeMap<&'static str, (bool, Option<i64>)>,
    }
    let to = Some(Vec2::new(fixed!(1.5), fixed!(-2)));
    let orders = vec![Order::Wait, Order::Follow(3), Order::Swap(1, 'b'), Order::Go { to }];
    assert_eq!(
        lines(&Army { orders, gold: [("red", (true, Some(-7)))].into() }),
        [
            "orders.len() = 4",
            "orders[0] = Wait",
            "orders[1] = Follow(3)",
            "orders[2] = Swap",
            "orders[2].0 = 1",
            "orders[2].1 = 'b'",
            "orders[3] = Go",
            "orders[3].to = Some",
            "orders[3].to.x = 1.5",
            "orders[3].to.y = -2",
            r#"gold.keys() = ["red"]"#,
            r#"gold["red"][0] = true"#,
            r#"gold["red"][1] = Some(-7)"#,
        ]
    );
}

#[test]
fn equal_values_have_no_difference() {
    assert!(differences(&(1, "a", f32::NAN), &(1, "a", f32::NAN)).is_empty());
}

#[test]
fn values_that_look_alike_are_told_apart() {
    assert_eq!(differences(&Some(None::<u8>), &None::<u8>), ["self: Some(None) against None"]);
    assert_eq!(differences(&wide!(0.5), &wide!(2)), ["self: 0.5 against 2"]);
    assert_eq!(differences(&[0.0, f32::NAN], &[-0.0, -f32::NAN]).len(), 2);
}

#[test]
fn a_longer_sequence_shows_its_length_and_then_what_it_adds() {
    let expected = ["len(): 1 against 2", "[1]: nothing against 6"];
    assert_eq!(differences(&vec![5], &vec![5, 6]), expected);
}

#[test]
fn maps_that_differ_only_in_order_differ_in_their_keys() {
    struct InOrder([u8; 2]);
    impl Serialize for InOrder {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.map(|key| (key, key)))
        }
    }
    assert_eq!(differences(&InOrder([1, 2]), &InOrder([2, 1])), ["keys(): [1, 2] against [2, 1]"]);
}

#[test]
fn a_value_that_refuses_to_serialize_gives_its_reason() {
    let cell = std::cell::RefCell::new(1);
    let _writer = cell.borrow_mut();
    assert_eq!(flatten(&cell).unwrap_err().to_string(), "already mutably borrowed");
}

#[test]
fn numbers_that_differ_in_their_last_bit_are_told_apart() {
    assert_eq!(differences(&0.0f64, &-0.0f64), ["self: 0.0 against -0.0"]);
    assert_eq!(differences(&1f32, &1f32.next_up()), ["self: 1.0 against 1.0000001"]);
    assert_eq!(differences(&1f64, &1f64.next_up()), ["self: 1.0 against 1.0000000000000002"]);
    assert_eq!(differences(&fixed!(1), &(fixed!(1) + Fixed::EPSILON)).len(), 1);
}

#[test]
fn a_sequence_of_unknown_length_is_counted() {
    struct Even;
    impl Serialize for Even {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq((0..400).filter(|number| number % 2 == 0))
        }
    }
    assert_eq!(lines(&Even)[..3], ["len() = 200", "[0] = 0", "[1] = 2"]);
}

#[test]
fn packed_values_of_any_shape_differ_where_their_lists_do() {
    #[derive(Serialize)]
    enum Tree {
        Leaf,
        Number(Option<i8>),
        Pair(Box<Self>, String),
        Fork { left: Box<Self>, right: Box<Self> },
        Bent { right: Box<Self>, up: Vec<Self> },
        Keyed(BTreeMap<(u32, bool), Self>),
    }
    fn tree(rng: &mut Rng, depth: u32) -> Tree {
        let below = |rng: &mut Rng| tree(rng, depth - 1);
        let count = rng.below(3);
        match rng.below(if depth == 0 { 2 } else { 6 }) {
            0 => Tree::Leaf,
            1 => Tree::Number((count > 0).then_some(-(count as i8))),
            2 => Tree::Pair(below(rng).into(), count.to_string()),
            3 => Tree::Fork { left: below(rng).into(), right: below(rng).into() },
            4 => Tree::Bent {
                right: below(rng).into(),
                up: (0..count).map(|_| below(rng)).collect(),
            },
            _ => Tree::Keyed((0..count).map(|_| ((rng.below(3), true), below(rng))).collect()),
        }
    }
    let mut rng = Rng::new(1);
    for _ in 0..5000 {
        differences(&tree(&mut rng, 3), &tree(&mut rng, 3));
    }
}

#[test]
fn damaged_parts_are_refused_or_can_be_listed() {
    let orders = vec![Order::Follow(3), Order::Swap(1, 'b'), Order::Go { to: None }];
    let packed = Packed::of(&(orders, BTreeMap::from([("é", 0.5)]), fixed!(2))).unwrap();
    let (names, shape, values) = packed.parts();
    let whole = [shape, values].concat();
    for (at, byte) in (0..whole.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        let mut shape = whole.clone();
        shape[at] = byte;
        let values = shape.split_off(whole.len() - values.len());
        if let Ok(damaged) = Packed::from_parts(names.into(), shape, values) {
            damaged.fields();
            Tally::default().compare("", &damaged, &packed);
        }
    }
    assert!(Packed::from_parts(names.into(), shape[1..].into(), values.into()).is_err());
}

#[test]
fn parts_may_nest_as_deep_as_a_state_and_not_without_end() {
    use super::packed::tag::{BYTE, END, TUPLE};
    let nested = |depth, byte| {
        let shape = [vec![TUPLE; depth], vec![BYTE], vec![END; depth]].concat();
        Packed::from_parts(vec![], shape, vec![byte])
    };
    let mut tally = Tally::default();
    tally.compare("", &nested(1024, 1).unwrap(), &nested(1024, 2).unwrap());
    assert_eq!(tally.listed.len(), 1);
    assert!(nested(1_000_000, 1).is_err());
}
