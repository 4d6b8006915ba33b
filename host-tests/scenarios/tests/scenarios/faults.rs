//! A few seeds of the swarm. Its example runs any number.

#[test]
fn after_any_faults_everyone_agrees_and_each_command_has_landed_once() {
    fdsync_scenarios::for_seeds(32, |seed| {
        fdsync_scenarios::swarm(seed);
    });
}
