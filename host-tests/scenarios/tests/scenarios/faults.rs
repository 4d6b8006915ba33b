//! A few seeds of the swarm. Its example runs any number.

#[test]
fn after_any_faults_everyone_agrees_and_each_command_has_landed_once() {
    fdsync_scenarios::for_seeds(32, |seed| {
        fdsync_scenarios::swarm(seed);
    });
}

#[test]
fn the_seeds_that_have_found_rare_faults_hold() {
    fdsync_scenarios::swarm(463);
    for seed in [
        2579, 4023, 4706, 5133, 6431, 7078, 7444, 7493, 8539, 8696, 9392, 9427, 10_261, 10_357,
        11_403, 14_407,
    ] {
        fdsync_scenarios::swarm_with_takeovers(seed);
    }
}
