//! A rapier world that can be cloned, as a rollback needs.

use std::ops::{Deref, DerefMut};

use rapier2d::prelude::PhysicsWorld;
use serde::{Deserialize, Serialize};

/// rapier's [`PhysicsWorld`], with `Clone`.
#[derive(Default, Serialize, Deserialize)]
pub struct Physics(PhysicsWorld);

/// It copies what rapier serializes. The rest is working memory, which the next step fills again.
impl Clone for Physics {
    fn clone(&self) -> Self {
        Self(PhysicsWorld {
            gravity: self.gravity,
            integration_parameters: self.integration_parameters,
            islands: self.islands.clone(),
            broad_phase: self.broad_phase.clone(),
            narrow_phase: self.narrow_phase.clone(),
            bodies: self.bodies.clone(),
            colliders: self.colliders.clone(),
            impulse_joints: self.impulse_joints.clone(),
            multibody_joints: self.multibody_joints.clone(),
            soft_bodies: self.soft_bodies.clone(),
            // Named one by one, so that a field which rapier adds cannot be left out unnoticed.
            physics_pipeline: Default::default(),
            collision_pipeline: Default::default(),
            ccd_solver: Default::default(),
        })
    }
}

impl Deref for Physics {
    type Target = PhysicsWorld;

    fn deref(&self) -> &PhysicsWorld {
        &self.0
    }
}

impl DerefMut for Physics {
    fn deref_mut(&mut self) -> &mut PhysicsWorld {
        &mut self.0
    }
}
