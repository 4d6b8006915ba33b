//! A world's entities. They carry what the library blends, so that drawing calls no C.

use std::array::from_fn;
use std::f32::consts::{PI, TAU};

use fdsync_smol::math::{Fixed, Vec3, Wide, WideVec3};
use fdsync_smol::{Entity, EntityId, MAX_LARGE_ENTITY, ViewTime};
use serde::{Deserialize, Serialize};

use crate::boundary::{FdsyncBytes, bytes, out};
use crate::result::Fallible;
use crate::result::FdsyncResult::{FdsyncErrorArgument, FdsyncErrorTooLarge};
use crate::values::Bytes;

/// Stands for no entity.
pub const FDSYNC_NO_ENTITY: u32 = 0xffff_ffff;

/// It is seen at any distance, as a flag or a clock is. Only fdsync_publish reads this.
pub const FDSYNC_ENTITY_ALWAYS_VISIBLE: u32 = 1;
/// It has a `parent` and an `offset`.
pub const FDSYNC_ENTITY_ATTACHED: u32 = 2;
/// It has a `spawn_key`.
pub const FDSYNC_ENTITY_KEYED: u32 = 4;
/// The library sets this on the player's own.
pub const FDSYNC_ENTITY_OWN: u32 = 8;
/// The library sets this on those that are predicted.
pub const FDSYNC_ENTITY_PREDICTED: u32 = 16;

/// The most that an entity takes besides its `data`.
const MAX_HEAD: usize = 80;

/// What clients see of one thing in a world. Begin with all zero: a member that stays so takes at
/// most a byte. Only the bytes that change travel.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncEntity {
    /// Which: below FDSYNC_HOST_MAX_ENTITIES. A predicted spawn has one of 2^31 or more.
    pub id: u32,
    /// FDSYNC_ENTITY_ flags.
    pub flags: u32,
    /// Where it is, within 2 billion of the origin. Sight is a sphere, and is looked up by x and y.
    pub position: [f32; 3],
    /// Radians, which are blended the short way.
    pub angle: f32,
    /// A unit quaternion as x, y, z and w, or all zero. It is blended too.
    pub rotation: [f32; 4],
    /// Numbers of the game's that are blended in a straight line, such as a speed.
    pub values: [f32; 4],
    /// The entity that it is drawn on. The world must still move it, since sight goes by `position`.
    pub parent: u32,
    /// Where on that, turned by the parent's `rotation`.
    pub offset: [f32; 3],
    /// Matches a predicted spawn to the server's entity: a number below 2^31 that both work out
    /// alike, such as from the seat and a count of its shots.
    pub spawn_key: u32,
    /// Change it when the entity respawns or teleports, and it is not drawn on its way. Its lowest
    /// 8 bits count.
    pub jumps: u32,
    /// The game's own bytes, which are not blended: up to 16,000. The library copies them.
    pub data: FdsyncBytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CEntity {
    position: [f32; 3],
    jumps: u8,
    spawn_key: Option<u32>,
    data: Bytes,
    // Last, so that their coming and going shifts few bytes.
    attachment: Option<(u32, [f32; 3])>,
    rotation: Option<[f32; 4]>,
    angle: Option<[f32; 1]>,
    values: Option<[f32; 4]>,
}

impl CEntity {
    pub(crate) unsafe fn new(entity: &FdsyncEntity) -> Fallible<Self> {
        const MAX_DATA: usize = 16_000;
        const _: () = assert!(MAX_DATA + MAX_HEAD <= MAX_LARGE_ENTITY);
        let FdsyncEntity { id, flags, position, angle, rotation, values, offset, .. } = *entity;
        let data = unsafe { bytes(entity.data.data, entity.data.len, "data") }?;
        let numbers = [&position[..], &[angle], &rotation, &values, &offset];
        let spawn_key = (flags & FDSYNC_ENTITY_KEYED != 0).then_some(entity.spawn_key);
        let flaw = |flaw| Err(FdsyncErrorArgument.because(format_args!("entity {id} has {flaw}")));
        if flags >= 2 * FDSYNC_ENTITY_PREDICTED {
            return flaw("an unknown flag");
        } else if !numbers.into_iter().flatten().all(|number| number.is_finite()) {
            return flaw("a number that is infinite or NaN");
        } else if spawn_key >= Some(1 << 31) {
            return flaw("a `spawn_key` of 2^31 or more");
        } else if data.len() > MAX_DATA {
            let cause = format_args!("entity {id} has {} bytes, of at most {MAX_DATA}", data.len());
            return Err(FdsyncErrorTooLarge.because(cause));
        }
        Ok(Self {
            position,
            jumps: entity.jumps as u8,
            spawn_key,
            data: data.into(),
            attachment: (flags & FDSYNC_ENTITY_ATTACHED != 0).then_some((entity.parent, offset)),
            rotation: unless_zero(rotation),
            angle: unless_zero([angle]),
            values: unless_zero(values),
        })
    }

    /// It points into `self.data`.
    fn lent(&self, id: EntityId, flags: u32) -> FdsyncEntity {
        let (parent, offset) = self.attachment.unwrap_or_default();
        let attached = self.attachment.map_or(0, |_| FDSYNC_ENTITY_ATTACHED);
        FdsyncEntity {
            id: id.0,
            flags: flags | attached | self.spawn_key.map_or(0, |_| FDSYNC_ENTITY_KEYED),
            position: self.position,
            angle: self.angle.unwrap_or_default()[0],
            rotation: self.rotation.unwrap_or_default(),
            values: self.values.unwrap_or_default(),
            parent,
            offset,
            spawn_key: self.spawn_key.unwrap_or_default(),
            jumps: self.jumps.into(),
            data: FdsyncBytes::of(Some(&self.data.0)),
        }
    }
}

impl Entity for CEntity {
    fn position(&self) -> Vec3 {
        self.place().offset_from(WideVec3::ZERO)
    }

    fn place(&self) -> WideVec3 {
        place_of(self.position)
    }

    fn blend(&self, next: &Self, t: Fixed) -> Self {
        let nearer = if t < Fixed::ONE { self } else { next }.clone();
        let t = t.to_f32();
        if t == 0.0 || t == 1.0 {
            return nearer;
        }
        let [[from], [to]] = [self.angle, next.angle].map(Option::unwrap_or_default);
        let [values, next_values] = [self.values, next.values].map(Option::unwrap_or_default);
        let rotations = self.rotation.zip(next.rotation);
        let offsets = self.attachment.zip(next.attachment).filter(|(from, to)| from.0 == to.0);
        let attachment = offsets.map(|(from, to)| (from.0, lerp(from.1, to.1, t)));
        Self {
            position: lerp(self.position, next.position, t),
            attachment: attachment.or(nearer.attachment),
            rotation: rotations.map(|(from, to)| turn(from, to, t)).or(nearer.rotation),
            angle: Some([from + ((to - from + PI).rem_euclid(TAU) - PI) * t]),
            values: Some(lerp(values, next_values, t)),
            ..nearer
        }
    }

    fn jumps(&self) -> u8 {
        self.jumps
    }

    fn parent(&self) -> Option<EntityId> {
        self.attachment.map(|(parent, _)| EntityId(parent))
    }

    fn follow(&mut self, parent: &Self) {
        let (_, offset) = self.attachment.unwrap_or_default();
        let offset = parent.rotation.map_or(offset, |rotation| rotate(offset, rotation));
        self.position = from_fn(|axis| parent.position[axis] + offset[axis]);
    }

    fn spawn_key(&self) -> Option<u32> {
        self.spawn_key
    }
}

/// In 256ths of a frame.
pub(crate) fn number_of(time: ViewTime) -> u64 {
    u64::from(time.frame().0) << 8 | (time.blend().to_bits() >> 8) as u64
}

/// The number is a player's, and one that is too large stands for a time that is yet to come.
pub(crate) fn time_of(number: u64) -> ViewTime {
    let parts = (u32::try_from(number >> 8).unwrap_or(u32::MAX), number as u8);
    postcard::to_slice(&parts, &mut [0; 6])
        .and_then(|bytes| postcard::from_bytes(bytes))
        .unwrap_or_default()
}

pub(crate) fn wide_of(number: f32) -> Wide {
    Wide::from_bits((f64::from(number) * Wide::ONE.to_bits() as f64) as i64)
}

pub(crate) fn place_of(position: [f32; 3]) -> WideVec3 {
    let [x, y, z] = position.map(wide_of);
    WideVec3::new(x, y, z)
}

fn unless_zero<const N: usize>(numbers: [f32; N]) -> Option<[f32; N]> {
    (numbers != [0.0; N]).then_some(numbers)
}

fn lerp<const N: usize>(from: [f32; N], to: [f32; N], t: f32) -> [f32; N] {
    from_fn(|index| from[index] + (to[index] - from[index]) * t)
}

/// Blends two quaternions the short way.
fn turn(from: [f32; 4], to: [f32; 4], t: f32) -> [f32; 4] {
    let dot = |a: [f32; 4], b: [f32; 4]| (0..4).map(|index| a[index] * b[index]).sum::<f32>();
    let blended = lerp(from, to.map(|part| part * dot(from, to).signum()), t);
    let length = dot(blended, blended).sqrt();
    if length > 0.0 { blended.map(|part| part / length) } else { from }
}

fn rotate(vector: [f32; 3], [x, y, z, w]: [f32; 4]) -> [f32; 3] {
    let cross = |[a, b, c]: [f32; 3]| [y * c - z * b, z * a - x * c, x * b - y * a];
    let (once, twice) = (cross(vector), cross(cross(vector)));
    from_fn(|axis| vector[axis] + 2.0 * (w * once[axis] + twice[axis]))
}

/// Keeps an array of entities that C has a pointer to.
#[derive(Default)]
pub(crate) struct EntityLoan {
    entities: Vec<FdsyncEntity>,
    data: Vec<Bytes>,
}

impl EntityLoan {
    /// Each entity comes with the flags that the library sets.
    pub(crate) unsafe fn lend(
        &mut self,
        entities: impl Iterator<Item = (EntityId, CEntity, u32)>,
        first: *mut *const FdsyncEntity,
        count: *mut usize,
    ) -> Fallible {
        let (first, count) = unsafe { (out(first, "entities")?, out(count, "count")?) };
        self.entities.clear();
        self.data.clear();
        for (id, entity, flags) in entities {
            self.entities.push(entity.lent(id, flags));
            self.data.push(entity.data);
        }
        first(self.entities.as_ptr());
        count(self.entities.len());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_1_SQRT_2;

    use super::*;

    fn entity(change: impl FnOnce(&mut FdsyncEntity)) -> CEntity {
        // SAFETY: it is numbers and a pointer.
        let mut entity = unsafe { std::mem::zeroed() };
        change(&mut entity);
        unsafe { CEntity::new(&entity) }.unwrap()
    }

    fn is_near<const N: usize>(found: [f32; N], expected: [f32; N]) -> bool {
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5)
    }

    #[test]
    fn angles_and_rotations_are_blended_the_short_way() {
        let from = entity(|it| (it.angle, it.rotation) = (3.0, [0.0, 0.0, 0.0, 1.0]));
        let to = entity(|it| {
            (it.angle, it.rotation, it.values[2]) = (-3.0, [0.0, 0.0, -0.8, -0.6], 8.0);
        });
        let half = from.blend(&to, Fixed::HALF).lent(EntityId(0), 0);
        assert!(is_near([half.angle, half.values[2]], [PI, 4.0]));
        assert!(is_near(half.rotation, [0.0, 0.0, 0.2_f32.sqrt(), 0.8_f32.sqrt()]));
    }

    #[test]
    fn a_time_survives_being_a_number() {
        let time = time_of(300 << 8 | 64);
        assert_eq!((time.frame().0, time.blend()), (300, Fixed::from_ratio(1, 4)));
        assert_eq!(number_of(time), 300 << 8 | 64);
    }

    #[test]
    fn a_rider_turns_with_its_parent() {
        let quarter_turn = [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2];
        let truck = entity(|it| (it.position, it.rotation) = ([10.0, 0.0, 0.0], quarter_turn));
        let mut rider =
            entity(|it| (it.flags, it.offset) = (FDSYNC_ENTITY_ATTACHED, [2.0, 0.0, 1.0]));
        rider.follow(&truck);
        assert!(is_near(rider.position, [10.0, 2.0, 1.0]));
    }

    #[test]
    fn an_entity_takes_19_to_80_bytes_besides_its_data() {
        let len = |entity: &CEntity| postcard::to_slice(entity, &mut [0; 200]).unwrap().len();
        let full = entity(|it| {
            (it.flags, it.parent) = (FDSYNC_ENTITY_ATTACHED | FDSYNC_ENTITY_KEYED, u32::MAX);
            (it.spawn_key, it.angle, it.rotation, it.values) = (1 << 30, 1.0, [0.5; 4], [1.0; 4]);
        });
        // The length of long data takes a byte more.
        assert!(len(&entity(|_| ())) == 19 && len(&full) < MAX_HEAD);
    }
}
