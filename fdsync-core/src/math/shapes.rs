//! Rays and spheres, for shots. A flat game leaves `z` at zero, and its spheres are circles.

use super::{Fixed, Vec2, Vec3};

impl From<Vec2> for Vec3 {
    fn from(Vec2 { x, y }: Vec2) -> Self {
        Self::new(x, y, Fixed::ZERO)
    }
}

/// All that is within a radius of a centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sphere {
    centre: Vec3,
    radius: Fixed,
}

impl Sphere {
    /// The sphere around `centre`.
    pub fn new(centre: impl Into<Vec3>, radius: Fixed) -> Self {
        Self { centre: centre.into(), radius: radius.max(Fixed::ZERO) }
    }

    /// Whether the two have a point in common.
    pub fn touches(self, other: Self) -> bool {
        let reach = (self.radius + other.radius).to_wide();
        self.centre.distance_squared(other.centre) <= reach * reach
    }
}

/// A straight line from a point, of some length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ray {
    origin: Vec3,
    direction: Vec3,
    length: Fixed,
}

impl Ray {
    /// `direction` may have any length but zero.
    pub fn new(origin: impl Into<Vec3>, direction: impl Into<Vec3>, length: Fixed) -> Self {
        Self { origin: origin.into(), direction: direction.into().normalize(), length }
    }

    /// The point so far along it.
    pub fn at(self, distance: Fixed) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// How far along it the sphere begins, if it meets that; zero if it starts inside.
    pub fn hit(self, sphere: Sphere) -> Option<Fixed> {
        let (squared, offset) =
            (sphere.radius.to_wide() * sphere.radius.to_wide(), sphere.centre - self.origin);
        if offset.length_squared() <= squared {
            return Some(Fixed::ZERO);
        }
        let nearest = offset.dot(self.direction).to_fixed();
        let miss = self.at(nearest).distance_squared(sphere.centre);
        let entry = nearest - (squared - miss).sqrt().to_fixed();
        (nearest > Fixed::ZERO && miss <= squared && entry <= self.length)
            .then_some(entry.max(Fixed::ZERO))
    }

    /// Of the things with these spheres, the one that it meets first, and how far along.
    pub fn first_hit<T>(self, things: impl IntoIterator<Item = (T, Sphere)>) -> Option<(T, Fixed)> {
        let hits =
            things.into_iter().filter_map(|(thing, sphere)| Some((thing, self.hit(sphere)?)));
        hits.min_by_key(|&(_, distance)| distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: i32, y: i32) -> Vec2 {
        Vec2::new(Fixed::from_int(x), Fixed::from_int(y))
    }

    #[test]
    fn a_ray_meets_what_is_ahead_and_within_its_length() {
        let ray = Ray::new(at(0, 0), at(7, 0), Fixed::from_int(1000));
        let hit =
            |x, y| ray.hit(Sphere::new(at(x, y), Fixed::from_int(5))).map(Fixed::round_to_int);
        let centres = [(100, 3), (100, 6), (-100, 0), (-2, 1), (1004, 0), (1006, 0)];
        assert_eq!(
            centres.map(|(x, y)| hit(x, y)),
            [Some(96), None, None, Some(0), Some(999), None]
        );
        let spheres = [90, 30, 60].map(|x| (x, Sphere::new(at(x, 0), Fixed::ONE)));
        assert_eq!(ray.first_hit(spheres), Some((30, Fixed::from_int(29))));
    }

    #[test]
    fn spheres_touch_at_the_sum_of_their_radii() {
        let sphere = |x, y, radius| Sphere::new(at(x, y), Fixed::from_int(radius));
        assert!(sphere(0, 0, 200).touches(sphere(300, 400, 300)));
        assert!(!sphere(0, 0, 200).touches(sphere(300, 401, 300)));
    }
}
