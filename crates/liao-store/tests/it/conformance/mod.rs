//! What every database must do. Each case runs on a new one of each kind.

mod erasing;
mod log;
mod realms;
mod reports;
mod search;

use liao_store::{Database, Role, StoreSettings, open};
use liao_testkit::postgres::Postgres;

macro_rules! cases {
    ($($module:ident::$case:ident,)*) => {
        /// Runs on a paused clock, on which a thread or a timer in the store would show.
        #[tokio::test(start_paused = true)]
        async fn memory() {
            $($module::$case(&*Database::memory().store()).await;)*
        }

        #[tokio::test]
        async fn sqlite() {
            $(
                let home = tempfile::tempdir().unwrap();
                let store = open(&StoreSettings::default(), home.path(), Role::Server).await.unwrap().store();
                $module::$case(&*store).await;
                store.close().await;
            )*
        }

        /// The cases share a server, which is slow to make, and have a schema each.
        #[tokio::test]
        async fn postgres() {
            let server = Postgres::start();
            let admin = crate::samples::connect(&server).await;
            $(
                let schema = stringify!($case);
                admin.batch_execute(&format!("CREATE SCHEMA {schema}")).await.unwrap();
                let settings = StoreSettings::at(format!("{}?options=-csearch_path%3D{schema}", server.url()));
                let store = open(&settings, "".as_ref(), Role::Server).await.unwrap().store();
                $module::$case(&*store).await;
                store.close().await;
            )*
        }
    };
}

cases! {
    log::messages_come_back_whole,
    log::unread_follows_attention,
    log::an_outcome_keeps_its_history,
    log::a_recalled_message_stays_recalled,
    log::a_bad_commit_fails_alone_and_whole,
    log::a_claim_recovers_what_is_left,
    log::the_view_starts_where_the_state_says,
    log::values_are_listed_by_prefix_in_byte_order,
    search::finds_chinese_english_and_mixed_text,
    search::syntax_is_just_text,
    search::filters_apply_with_and_without_text,
    search::whole_matches_come_before_rare_ones_before_common_ones,
    search::a_revision_is_indexed_anew,
    search::finds_by_meaning,
    search::candidates_come_with_their_neighbours,
    search::a_search_pages_through_many_matches,
    search::sketched_vectors_are_found_filtered_and_erased,
    reports::usage_is_summed_every_way,
    reports::a_budget_is_never_overshot,
    reports::chats_and_activity_are_counted,
    reports::failures_answers_and_queues_are_found,
    reports::chats_and_speakers_are_found_by_name,
    reports::runs_are_paged_and_expire,
    realms::a_message_id_means_something_only_in_its_chat,
    realms::a_short_id_is_not_the_id_itself,
    realms::a_short_id_names_one_speaker_of_the_chat,
    realms::equal_digits_are_searched_and_erased_apart,
    realms::equal_digits_have_their_own_budgets_and_usage,
    realms::equal_digits_are_two_accounts,
    erasing::a_person_goes_with_quotes_and_summaries,
    erasing::the_bots_answers_to_a_person_go_too,
    erasing::a_private_chat_goes_whole,
    erasing::old_messages_go,
    erasing::a_message_that_is_taken_back_stays_empty_and_hidden,
    erasing::what_was_made_from_an_expired_message_goes,
    erasing::purses_go_with_the_traces_once_their_day_has_ended_everywhere,
}
