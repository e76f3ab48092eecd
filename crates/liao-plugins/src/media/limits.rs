//! What keeps an attachment from being shown in full.

use liao_core::{
    host::{FetchError, MediaError, NotShown},
    model::{MEDIA_TOKENS, ModelInfo},
};

const MOST_SLICES: u64 = 16;

/// How many slices one batch of messages may show `model`. A long picture that does not fit is shown whole, and small.
pub fn room_for_slices(model: &ModelInfo) -> usize {
    MOST_SLICES.min(model.context_window / 2 / MEDIA_TOKENS) as usize
}

/// What the model is told of an error of the media store's. The error itself can name hosts and paths.
pub fn why_not_shown(error: &anyhow::Error) -> Option<NotShown> {
    match error.downcast_ref()? {
        MediaError::Unusable(_) | MediaError::Fetch(FetchError::TooLarge(_)) => Some(NotShown::Unusable),
        MediaError::Missing => Some(NotShown::Gone),
        MediaError::Fetch(_) | MediaError::Storage(_) => None,
    }
}
