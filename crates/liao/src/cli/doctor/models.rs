//! What each model can really do.

use liao::{
    config::Config,
    model::Task,
    models::{Check, Depth, probe},
};

use super::report::{Finding, Report};

pub(super) async fn examine(config: &Config, report: &mut Report) -> anyhow::Result<()> {
    if !config.has_model() {
        report.add(Finding::fail("model", "none is set", "run `liao` at a terminal, or use the dashboard"))?;
    }
    for name in config.model_names() {
        let found = probe(&config.providers, &config.tasks, &name, Depth::Full).await?;
        let serves = |task| config.tasks.0.get(&task).is_some_and(|models| models.contains(&name));
        let talks = config.tasks.actors(&config.providers).contains(&name) || serves(Task::Worker);
        let checks = [
            ("", found.key, true, "answers", "check `api_key`, `base_url`, the model's name and the credit"),
            (" tools", found.tools, talks, "calls a tool", "as an actor or a worker, choose a model that calls tools"),
            (" images", found.images, true, "sees a picture", "take \"image\" out of the model's `inputs`"),
            (" cache", found.cache, false, "reports cache hits", "a provider with a prompt cache costs much less"),
        ];
        for (ability, result, needed, passed, fix) in checks {
            let check = &format!("model {name}{ability}");
            match result {
                Check::Passed => report.add(Finding::ok(check, passed))?,
                Check::Failed(why) if needed => report.add(Finding::fail(check, why, fix))?,
                Check::Failed(why) => report.add(Finding::warn(check, why, fix))?,
                Check::Skipped => {}
            }
        }
    }
    Ok(())
}
