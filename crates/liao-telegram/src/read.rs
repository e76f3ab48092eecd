//! Turns updates into events.

use liao_core::{
    Timestamp,
    host::MediaKind,
    message::{Attachment, Excerpt, Notice, NoticeKind, RequestKind, Role, Segment, Sender},
    platform::{Incoming, Mute, PlatformEvent},
};

use crate::{
    entities::Words,
    telegram::Telegram,
    wire::{Chat, File, ForwardOrigin, JoinRequest, Member, Message, Sticker, Update, User},
};

pub struct Reader<'a>(pub &'a Telegram);

impl Reader<'_> {
    /// The events of `updates`, each with the id of its update. The pictures of an album become one message.
    pub fn events(&self, updates: &[Update]) -> Vec<(i64, PlatformEvent)> {
        let mut events: Vec<(i64, PlatformEvent)> = Vec::new();
        let mut albums: Vec<((i64, &str), usize)> = Vec::new();
        for update in updates {
            let album = update.message.as_ref().and_then(|it| Some((it.chat.id, it.media_group_id.as_deref()?)));
            for event in self.events_of(update) {
                let begun = albums.iter().find(|(known, _)| Some(*known) == album).map(|(_, place)| *place);
                match (begun.map(|place| &mut events[place].1), event) {
                    (Some(PlatformEvent::Message(first)), PlatformEvent::Message(next)) => {
                        first.addressed |= next.addressed;
                        first.segments.extend(next.segments.into_iter().filter(|it| !matches!(it, Segment::Quote(_))));
                    }
                    (_, event) => {
                        albums.extend(album.map(|album| (album, events.len())));
                        events.push((update.update_id, event));
                    }
                }
            }
        }
        events
    }

    fn events_of(&self, update: &Update) -> Vec<PlatformEvent> {
        let mut events = Vec::new();
        if let Some(message) = &update.message {
            events.extend(self.comings_and_goings(message));
            events.extend(self.incoming(message).map(PlatformEvent::Message));
        }
        events.extend(update.edited_message.as_ref().and_then(|message| self.edit(message)));
        events.extend(update.chat_join_request.as_ref().map(|request| self.join_request(request)));
        if let Some(change) = update.my_chat_member.as_ref().filter(|change| change.chat.is_group()) {
            events.push(PlatformEvent::Muted {
                chat: self.0.chat_id(&change.chat),
                mute: mute_of(&change.new_chat_member),
            });
        }
        events
    }

    fn incoming(&self, message: &Message) -> Option<Incoming> {
        let telegram = self.0;
        let Words { mut segments, mut commands_bot } = self.content(message);
        if segments.is_empty() {
            return None;
        }
        // A mention or a command in what is forwarded is not the sender's.
        if let Some(origin) = &message.forward_origin {
            segments =
                vec![Segment::Forward { id: None, messages: vec![Excerpt { sender: self.author(origin), segments }] }];
            commands_bot = false;
        }
        let chat = telegram.chat_of(message);
        // In a topic, every message that quotes nothing replies to the one that opened the topic.
        if let Some(quoted) = message.reply_to_message.as_ref().filter(|quoted| quoted.forum_topic_created.is_none()) {
            let original =
                self.sender(quoted).map(|sender| Excerpt { sender, segments: self.content(quoted).segments });
            let id = telegram.message_id(message.chat.id, quoted.message_id);
            segments.insert(0, telegram.quoted.quote(&chat.key, id, original));
        }
        Some(Incoming {
            chat,
            chat_title: message.chat.title.clone(),
            id: Some(telegram.message_id(message.chat.id, message.message_id)),
            at: moment(message.date),
            sender: self.sender(message)?,
            segments,
            addressed: commands_bot,
            incomplete: false,
            simulated: false,
        })
    }

    /// Where a chat speaks, `from` is one made-up user for all of them.
    fn sender(&self, message: &Message) -> Option<Sender> {
        let telegram = self.0;
        if let Some(chat) = &message.sender_chat {
            // Only its admins speak in a group's own name.
            let role = if chat.id == message.chat.id { Role::Admin } else { Role::Member };
            return Some(Sender { role, ..self.chat_as_sender(chat) });
        }
        let user = message.from.as_ref()?;
        telegram.people.see(user);
        Some(Sender { role: telegram.admins.role(message.chat.id, user.id), ..self.user_as_sender(user) })
    }

    fn user_as_sender(&self, user: &User) -> Sender {
        Sender { id: self.0.user_id(user.id), name: user.name(), role: Role::Member }
    }

    fn chat_as_sender(&self, chat: &Chat) -> Sender {
        Sender { id: self.0.user_id(chat.id), name: chat.title.clone().unwrap_or_default(), role: Role::Member }
    }

    fn author(&self, origin: &ForwardOrigin) -> Sender {
        let name = origin.sender_user_name.clone().unwrap_or_default();
        let known = origin.sender_user.as_ref().map(|user| self.user_as_sender(user));
        let known = known.or_else(|| origin.sender_chat.as_ref().map(|chat| self.chat_as_sender(chat)));
        known.unwrap_or_else(|| Sender { id: self.0.user_id(0), name, role: Role::Member })
    }

    fn content(&self, message: &Message) -> Words {
        let mut words = Words::read(self.0, message.text.as_deref().unwrap_or_default(), &message.entities);
        words.segments.extend(attachment(message).or_else(|| described(message)));
        words
    }

    fn comings_and_goings(&self, message: &Message) -> Vec<PlatformEvent> {
        let by = |member: &User| message.from.as_ref().filter(|by| by.id != member.id).map(|by| self.0.user_id(by.id));
        let joined = message.new_chat_members.iter().map(|member| (member, NoticeKind::Joined { by: by(member) }));
        let left = message.left_chat_member.iter().map(|member| (member, NoticeKind::Left { by: by(member) }));
        let notice = |(member, kind)| PlatformEvent::Notice(self.notice(&message.chat, message.date, member, kind));
        joined.chain(left).map(notice).collect()
    }

    fn edit(&self, message: &Message) -> Option<PlatformEvent> {
        let Sender { id: person, name, .. } = self.sender(message)?;
        let id = self.0.message_id(message.chat.id, message.message_id);
        Some(PlatformEvent::Notice(Notice {
            chat: self.0.chat_of(message),
            at: moment(message.edit_date.unwrap_or(message.date)),
            person,
            name: Some(name),
            chat_title: message.chat.title.clone(),
            kind: NoticeKind::Edited { id, segments: self.content(message).segments },
        }))
    }

    fn join_request(&self, request: &JoinRequest) -> PlatformEvent {
        let handle = format!("{}/{}", request.chat.id, request.from.id);
        let kind = NoticeKind::Request { asks: RequestKind::Join, comment: request.bio.clone(), handle };
        PlatformEvent::Notice(self.notice(&request.chat, request.date, &request.from, kind))
    }

    fn notice(&self, chat: &Chat, date: i64, person: &User, kind: NoticeKind) -> Notice {
        self.0.people.see(person);
        Notice {
            chat: self.0.chat_id(chat),
            at: moment(date),
            person: self.0.user_id(person.id),
            name: Some(person.name()),
            chat_title: chat.title.clone(),
            kind,
        }
    }
}

/// What the bot's own membership says of its speech.
pub fn mute_of(bot: &Member) -> Mute {
    Mute::BotUntil(match (bot.can_send_messages, bot.until_date) {
        (Some(false), Some(until @ 1..)) => moment(until),
        (Some(false), _) => Timestamp::MAX,
        _ => Timestamp::UNIX_EPOCH,
    })
}

fn moment(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or_default()
}

/// An attachment gets no link, since that would hold the token.
fn attachment(message: &Message) -> Option<Segment> {
    let media = |kind, file: &File| Attachment { kind, file: Some(file.file_id.clone()), ..Attachment::default() };
    if let Some(largest) = message.photo.last() {
        return Some(Segment::Media(media(MediaKind::Image, largest)));
    }
    if let Some(sticker) = &message.sticker {
        return Some(sticker_segment(sticker));
    }
    // An animation is a video too, and a document, but people use it as a sticker.
    if let Some(still) = message.animation.as_ref().and_then(|animation| animation.thumbnail.as_ref()) {
        return Some(Segment::Media(Attachment { sticker: true, ..media(MediaKind::Image, still) }));
    }
    if let Some(voice) = &message.voice {
        return Some(Segment::Media(media(MediaKind::Audio, voice)));
    }
    if let Some(video) = message.video.as_ref().or(message.video_note.as_ref()).or(message.animation.as_ref()) {
        return Some(Segment::Media(media(MediaKind::Video, video)));
    }
    let file = message.document.as_ref().or(message.audio.as_ref())?;
    Some(match file.mime_type.as_deref() {
        Some("image/png" | "image/jpeg" | "image/webp") => Segment::Media(media(MediaKind::Image, file)),
        _ => {
            let name = file.file_name.clone().unwrap_or_else(|| "file".into());
            Segment::File { name, id: Some(file.file_id.clone()), url: None, size: file.file_size }
        }
    })
}

fn sticker_segment(sticker: &Sticker) -> Segment {
    let still = match sticker.is_animated || sticker.is_video {
        true => sticker.thumbnail.as_ref().map(|still| still.file_id.clone()),
        false => Some(sticker.file_id.clone()),
    };
    match still {
        None => Segment::Face { name: sticker.emoji.clone().unwrap_or_default() },
        file => {
            Segment::Media(Attachment { sticker: true, summary: sticker.emoji.clone(), file, ..Attachment::default() })
        }
    }
}

fn described(message: &Message) -> Option<Segment> {
    let dice = message.dice.as_ref().map(|dice| format!("{}: {}", dice.emoji, dice.value));
    let poll = || message.poll.as_ref().map(|poll| format!("poll: {}", poll.question));
    let location =
        || message.location.as_ref().map(|place| format!("location: {}, {}", place.latitude, place.longitude));
    let contact = || message.contact.map(|_| "contact".to_owned());
    dice.or_else(poll).or_else(location).or_else(contact).map(|text| Segment::Described { text })
}
