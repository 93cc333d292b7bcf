//! Other people's models, which are not part of this project. `RTRV_MODELS` names a folder that has them.

use std::path::PathBuf;
use std::{env, fs};

use rtrv_compiler::Compiler;

use crate::{Model, millis};

fn folder() -> PathBuf {
    env::var_os("RTRV_MODELS").expect("RTRV_MODELS is not set").into()
}

#[track_caller]
fn model(compiler: Compiler, name: &str) -> Model {
    Model(compiler.compile_file(folder().join(name)).unwrap())
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn every_model_compiles_or_says_what_it_needs() {
    let paths = ["uppaal", "tchecker", "kernel-rv"]
        .into_iter()
        .flat_map(|kind| fs::read_dir(folder().join(kind)).unwrap());
    for path in paths.map(|entry| entry.unwrap().path()) {
        let outline = millis().outline(&path.to_string_lossy(), &fs::read(&path).unwrap()).unwrap().unwrap();
        let result = millis().compile_file(&path);
        assert_eq!(result.is_ok(), outline.unbound.is_empty(), "{}: {result:?}", path.display());
        if let Ok(compiled) = result {
            assert_eq!(compiled.table().events().collect::<Vec<_>>(), outline.events);
        }
    }
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn fischer() {
    let both = "0 P1.A_to_req P2.A_to_req P1.req_to_wait 1 P2.req_to_wait";
    for (name, deadline) in
        [("uppaal/fischer.xml", "deadline 1+1ns"), ("tchecker/fischer_3.tck", "deadline 10+1ns")]
    {
        model(millis(), name).judges(&[
            (&format!("{both} 12 P2.wait_to_cs 13 P2.cs_to_A"), "ok"),
            (&format!("{both} 12 P1.wait_to_cs"), "event 4"),
            (&format!("{both} 2 P2.wait_to_cs"), "event 4"),
            ("0 P3.A_to_req 20", deadline),
        ]);
    }
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn csma_cd() {
    model(millis(), "tchecker/csmacd_1.tck")
        .judges(&[("0 begin 808 end", "ok"), ("0 begin 807 end", "event 1")]);
    let models = [
        (model(millis(), "tchecker/csmacd_2.tck"), "cd1 cd2"),
        (model(millis(), "tchecker/csmacd_3.tck"), "cd1 cd2 cd3.Wait_to_Wait"),
        (model(millis(), "uppaal/csmacd.xml"), "cd[1] cd[2]"),
        (model(millis().set("N", 3), "uppaal/csmacd.xml"), "cd[1] cd[2] cd[3].Wait_to_Retry"),
    ];
    for (model, told) in models {
        let collision =
            format!("0 Station1.begin 5 Station2.begin 10 Bus.Collision_to_Loop {told} Bus.Loop_to_Idle");
        model.judges(&[
            ("0 Station1.begin 808 Station1.end 900", "ok"),
            (&format!("{collision} 20"), "ok"),
            (&format!("{collision} 99"), "deadline 62"),
            ("0 Station1.begin 26 Station2.begin", "event 1"),
            ("0 Station1.begin 900", "deadline 808+1ns"),
            // The first station must hear of the collision before it has sent for 26 units.
            ("0 Station1.begin 5 Station2.begin 99", "deadline 26"),
        ]);
    }
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn train_gate() {
    let models = [
        (model(millis(), "uppaal/train-gate.xml"), ["appr[1]", "appr[2]", "stop[2]", "leave[1]", "go[2]"]),
        (model(millis(), "tchecker/train_gate_2.tck"), ["appr1", "appr2", "stop2", "leave1", "go2"]),
    ];
    for (model, [first, second, stop, leave, go]) in models {
        let queued = format!("0 {first} 1 {second} {stop} 10 Train1.Appr_to_Cross");
        model.judges(&[
            (&format!("{queued} 13 {leave} {go} 20 Train2.Start_to_Cross"), "ok"),
            (&format!("{queued} 11 {go}"), "event 4"),
            (&format!("{queued} 99"), "deadline 15+1ns"),
            (&format!("0 {first} 1 {second} 2 {stop}"), "deadline 1+1ns"),
        ]);
    }
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn kernel_monitors() {
    model(Compiler::new(), "kernel-rv/wip.dot")
        .judges(&[("0 preempt_disable sched_waking preempt_enable", "ok"), ("0 sched_waking", "event 0")]);
    model(Compiler::new(), "kernel-rv/sssw.dot").judges(&[
        ("0 sched_set_state_sleepable sched_switch_suspend sched_wakeup", "ok"),
        ("0 sched_switch_suspend", "event 0"),
    ]);
    model(Compiler::new().set("threshold_jiffies", 1000).set("HZ", 250), "kernel-rv/stall.dot").judges(&[
        ("0 sched_wakeup 3999 sched_switch_in 9000 sched_switch_wait", "ok"),
        ("0 sched_wakeup 100 sched_wakeup 4050 sched_switch_in", "deadline 4000"),
    ]);
}

#[test]
#[ignore = "needs RTRV_MODELS"]
fn monitaal_properties() {
    model(millis().template("a_leadsto_b"), "uppaal/a-b30.xml")
        .judges(&[("0 a 30 b", "ok"), ("0 a 9 c 99", "deadline 30+1ns")]);
    model(millis().template("positive"), "uppaal/never_b.xml").judges(&[("0 a", "ok"), ("0 a b", "event 1")]);
}
