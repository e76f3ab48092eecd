//! Windows and output limits that are smaller than the settings say.

use liao_core::all::*;
use liao_testkit::model::{Answer, Request};

use crate::rig::*;

fn max_tokens(request: &Request) -> u64 {
    request.body["max_tokens"].as_u64().unwrap()
}

#[tokio::test]
async fn every_common_servers_overflow_is_known() {
    let wordings = [
        (400, "Context size has been exceeded."),
        (500, "Context size has been exceeded."),
        (400, "The input (9000 tokens) is longer than the model's context length (8000 tokens)."),
        (400, "The decoder prompt (length 9000) is longer than the maximum model length of 8000."),
        (400, "The number of tokens to keep from the initial prompt is greater than the context length"),
        (400, "Trying to keep the first 9000 tokens when context the overflows."),
        (400, "prompt too long; exceeded max context length by 12 tokens"),
        (400, "the input length exceeds the context length"),
        (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8000."),
        (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens"),
        (400, "Please reduce the length of the messages or completion."),
        (400, "invalid params, context window exceeds limit"),
        (400, "Input is too long for requested model."),
        (400, "Total tokens of image and text exceed max message tokens."),
        (400, "Input tokens exceed the configured limit of 272000 tokens."),
        (400, "输入超过了模型的最大上下文长度"),
    ];
    for (status, words) in wordings {
        let outcome = Rig::new(CHAT, false).await.read(Answer::error(status, words)).await;
        assert!(matches!(outcome, Err(ModelError::Overflow(_))), "{words}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_window_that_the_output_limit_alone_fills_is_learned_and_the_request_answered() {
    let wordings = [
        "'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 8192 \
         tokens and your request has 37 input tokens (8192 > 8192 - 37).",
        "This model's maximum context length is 8192 tokens. However, you requested 8229 tokens (37 in the messages, \
         8192 in the completion). Please reduce the length of the messages or completion.",
        "You passed 37 input tokens and requested 8192 output tokens. However, the model's context length is only \
         8192 tokens, resulting in a maximum input length of 0 tokens.",
        "max_tokens=8192 cannot be greater than max_model_len=max_total_tokens=8192. Please request fewer output tokens.",
        "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of \
         8229 tokens: 37 tokens from the input messages and 8192 tokens for the completion.",
    ];
    for words in wordings {
        let rig = Rig::new(CHAT, false).await;
        rig.fake.script(move |request| match max_tokens(request) {
            ..8000 => Answer::text("ok"),
            _ => Answer::error(400, words),
        });
        rig.greet().await.unwrap();
        rig.greet().await.unwrap();
        assert_eq!(rig.fake.requests().iter().map(max_tokens).collect::<Vec<_>>(), [8192, 2048, 2048], "{words}");
        let known = rig.router.model(&Task::Actor).unwrap();
        assert_eq!((known.context_window, known.max_tokens), (8192, 2048));
    }
}

#[tokio::test]
async fn an_overflow_that_states_the_window_tells_compaction_how_far_to_go() {
    let rig = Rig::new(CHAT, false).await;
    let words = "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it";
    assert!(matches!(rig.read(Answer::error(400, words)).await, Err(ModelError::Overflow(_))));
    assert_eq!(rig.router.model(&Task::Actor).unwrap().context_window, 4096);
}

#[tokio::test]
async fn a_lower_output_limit_is_learned() {
    let wordings = [
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens, whereas you provided 8192.",
        "Range of max_tokens should be [1, 4096]",
        "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens",
        "`max_tokens` must be less than or equal to `4096`",
    ];
    for words in wordings {
        let rig = Rig::new(CHAT, false).await;
        rig.read(Answer::error(400, words)).await.unwrap();
        rig.greet().await.unwrap();
        assert_eq!(rig.fake.requests().iter().map(max_tokens).collect::<Vec<_>>(), [8192, 4096, 4096], "{words}");
    }
}
