//! The words for an account's troubles, and their remedies.

use crate::{
    catalogue::{Language, Localize},
    platform::Trouble,
};

impl Localize for Trouble {
    fn localize(&self, language: Language) -> String {
        use Trouble::*;
        let pick = |chinese: &str, english: &str| language.pick(chinese, english).to_owned();
        match self {
            Unreachable { cause } => pick("连不上平台：", "the platform cannot be reached: ") + cause,
            BadCredentials => pick("平台不接受 token 或密钥", "the platform does not take the token or the secret"),
            AddressNotAllowed => pick("本机的 IP 不在白名单里", "this machine's IP address is not on the allowlist"),
            SandboxOnly => {
                pick("机器人还没有上线，只能连接沙箱", "the bot is not published, and may only use the sandbox")
            }
            Banned => pick("机器人被平台封禁了", "the platform has banned the bot"),
            Rejected { close_code } => language.pick(
                format!("平台拒绝了连接（代码 {close_code}）"),
                format!("the platform rejected the connection with code {close_code}"),
            ),
            CannotListen { cause } => pick("无法监听回调地址：", "cannot listen for the webhook: ") + cause,
            SecondPoller => pick("另一个程序也在用这个 token 收消息", "another program polls with the same token"),
            WebhookSet => {
                pick("这个机器人设置了 webhook，收不到消息", "the bot has a webhook, so polling gets nothing")
            }
            PrivacyMode => pick(
                "隐私模式开着：在群里只能收到命令和对它的回复，收不到 @",
                "privacy mode is on: in groups it hears commands and replies, but no @",
            ),
            NoLogin => pick("Satori 服务上没有已登录的账号", "no account is logged in on the Satori server"),
        }
    }
}

impl Trouble {
    /// What the operator can do about it.
    pub fn remedy(&self, language: Language) -> &'static str {
        use Trouble::*;
        let (chinese, english) = match self {
            Unreachable { .. } => (
                "检查网络和设置里的地址；在中国大陆连接 Telegram 需要设置 `proxy`",
                "check the network and the address in the settings; Telegram may need a `proxy`",
            ),
            BadCredentials => {
                ("重新复制 `token`，或 `app_id` 和 `secret`", "copy `token`, or `app_id` and `secret`, again")
            }
            AddressNotAllowed => (
                "在 QQ 开放平台的「开发管理 → IP 白名单」里加上本机的公网 IP",
                "add this machine's public address to the IP allowlist in QQ's developer console",
            ),
            SandboxOnly => (
                "在 QQ 开放平台上线机器人后重启 liao，或把 `api_url` 设为沙箱地址",
                "publish it in QQ's developer console and restart liao, or set `api_url` to the sandbox",
            ),
            Banned => ("在平台申诉，解封后重启 liao", "appeal to the platform, and restart liao afterwards"),
            Rejected { .. } => (
                "在 QQ 开放平台确认机器人有群聊和单聊的权限，然后重启 liao",
                "check in QQ's developer console that the bot may use groups and private chats, and restart liao",
            ),
            CannotListen { .. } => {
                ("关掉占用它的程序，或修改 `webhook_listen`", "stop what uses the address, or change `webhook_listen`")
            }
            SecondPoller => (
                "关掉那个程序，或者在 @BotFather 里用 /revoke 换一个 token",
                "stop that program, or get a new token with /revoke at @BotFather",
            ),
            WebhookSet => (
                "关掉设置它的程序，再调用 Bot API 的 deleteWebhook",
                "stop the program that set it, and call the Bot API's deleteWebhook",
            ),
            PrivacyMode => (
                "把机器人设为群管理员；或者在 @BotFather 里用 /setprivacy 关闭，再把它重新拉进群",
                "make the bot an admin of the group; or disable it with /setprivacy at @BotFather, and add the bot again",
            ),
            NoLogin => ("在 Satori 服务里启用一个适配器并登录", "switch on an adapter there, and log it in"),
        };
        language.pick(chinese, english)
    }
}
