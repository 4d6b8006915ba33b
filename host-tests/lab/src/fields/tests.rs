use std::collections::BTreeMap;

use fdsync_core::math::{Vec2, fixed, wide};
use serde::{Serialize, Serializer};

use super::{diff, flatten};

fn lines(value: &impl Serialize) -> Vec<String> {
    flatten(value).unwrap().iter().map(|(path, text)| format!("{path} = {text}")).collect()
}

fn differences(left: &impl Serialize, right: &impl Serialize) -> Vec<String> {
    let (left, right) = (flatten(left).unwrap(), flatten(right).unwrap());
    diff(&left, &right).iter().map(ToString::to_string).collect()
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
