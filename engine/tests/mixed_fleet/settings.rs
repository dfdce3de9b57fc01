//! The TOML form of these rules, and settings that could not take effect.

use allotter::*;

use crate::fixture::*;

fn toml(body: &str) -> Result<files::Loaded, files::FileError> {
    files::from_text("file", &format!("version = 1\n{}", body.replace("; ", "\n")))
}

#[test]
fn toml_says_what_the_builders_do() {
    let loaded = toml(
        r#"labels = ["gpu"]; non-exclusive-labels = ["spot"]; usage-half-life = 60; gpus = true
        [preemption]; within-queues = true; most-within = 0.5
        [[queue]]; path = "a"; labels = ["gpu"]; label-weight = { gpu = 2 }; label-max = { gpu = "25%" }
        gpu-quota = { H100 = 8000 }; workflow-priority = { etl = 3 }; max-app-lifetime = 600"#,
    );
    let leaf = queue("a")
        .accessible_labels(["gpu"])
        .label_weight("gpu", 2.0)
        .label_max("gpu", Limit::percent(25.0));
    let leaf = leaf.gpu_quota("H100", 8000).workflow_priority("etl", 3).max_app_lifetime(secs(600));
    let mut config =
        fair([leaf]).label("gpu").non_exclusive_label("spot").usage_half_life(secs(60));
    config.gpus();
    let config = config.preemption(Preemption::new().within_queues(true).most_within(0.5));
    assert_eq!(format!("{:?}", loaded.unwrap().config()), format!("{config:?}"));
}

#[test]
fn a_setting_that_cannot_take_effect_is_named() {
    let (leaf, capacity) = (r#"[[queue]]; path = "a""#, r#"scheduler = "capacity""#);
    for (body, name) in [
        ("[preemption]; within-threshold = 0.3".into(), "within-threshold"),
        (format!("{capacity}; policy = \"drf\""), ": policy"),
        (format!("{leaf}; gpu-quota = {{ T4 = 1 }}"), "gpu-quota"),
        (format!("{leaf}; max-children = 3"), "max-children"),
        (format!("max-app-priority = 2; {leaf}; default-app-priority = 9"), "default-app-priority"),
        (
            format!("{capacity}; labels = [\"gpu\"]; {leaf}; labels = []; default-label = \"gpu\""),
            "default-label",
        ),
        (
            format!(
                "[preemption]; within-queues = true; {leaf}; preemptable = false; preemptable-within = true"
            ),
            "preemptable-within",
        ),
        (format!("{leaf}; max-child = \"5%\""), "max-child"),
        (format!("{leaf}; preemptable-within = false"), "preemptable-within"),
        (format!("{leaf}; label-capacity = {{ gpu = \"5%\" }}"), "label"),
        (
            format!("app-priorities = false; {leaf}; default-app-priority = 1"),
            "default-app-priority",
        ),
        (
            format!("labels = [\"gpu\"]; {leaf}; labels = []; label-weight = {{ gpu = 2 }}"),
            "label-weight",
        ),
        (format!("{capacity}; {leaf}; auto-create = {{ max-children = 3 }}"), "max-children"),
    ] {
        let error = toml(&body).map(drop).expect_err(&body);
        assert!(error.cause().contains(name), "{body}: {error}");
    }
}

#[test]
fn an_app_order_on_a_parent_is_an_error_but_a_stored_file_opens() {
    let config = by_memory([queue("p").app_order(AppOrder::Fair), queue("p.a")]);
    assert!(start(config).unwrap_err().cause().contains("app_order"));
    let text = r#"scheduler = "capacity"; [[queue]]; path = "p"; app-order = "fair"; [[queue]]; path = "p.a""#;
    assert!(toml(text).unwrap().warnings()[0].message().contains("app-order"));
}
