PRAGMA page_size = 512;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE accounts (
    account BIGINT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    -- The highest position issued outside the log.
    last_seq BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO accounts VALUES(10001,1,1798908648074684);
CREATE TABLE chats (
    id INTEGER PRIMARY KEY,
    chat TEXT NOT NULL UNIQUE,
    title TEXT,
    last_seq BIGINT NOT NULL
);
INSERT INTO chats VALUES(1,'10001/group-30001','群1',1798908646162930);
INSERT INTO chats VALUES(2,'10001/group-30002','群2',0);
INSERT INTO chats VALUES(3,'10001/private-20002','群友2',0);
INSERT INTO chats VALUES(4,'10001/group-30003','群3',0);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    account BIGINT NOT NULL,
    chat TEXT NOT NULL,
    seq BIGINT NOT NULL,
    platform_id BIGINT,
    at BIGINT NOT NULL,
    speaker BIGINT NOT NULL,
    attention BIGINT NOT NULL,
    addressed BIGINT NOT NULL,
    run BIGINT,
    outcome TEXT NOT NULL,
    author TEXT NOT NULL,
    segments TEXT NOT NULL,
    UNIQUE (chat, seq)
);
INSERT INTO messages VALUES(1,10001,'10001/group-30001',1798908644254259,1000,1798908644000000000,20001,4,1,1798908644255115,'{"kind":"sent"}','["群友1","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 我的猫叫年糕。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。"}]');
INSERT INTO messages VALUES(2,10001,'10001/group-30001',1798908644260846,1001,1798908644260846749,10001,4,0,1798908644255115,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1000,"original":null},{"type":"text","text":"真可爱。"}]');
INSERT INTO messages VALUES(3,10001,'10001/group-30001',1798908644607227,1002,1798908644000000000,20002,4,1,1798908644607582,'{"kind":"sent"}','["群友2","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 猫要打哪些针？我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。"}]');
INSERT INTO messages VALUES(4,10001,'10001/group-30001',1798908644609985,NULL,1798908644609985819,10001,4,0,NULL,'{"kind":"passed"}','["summary","member",{"kind":"summary","speakers":[1,2,2027,10001,20001]}]','[{"type":"text","text":"大家聊了养猫的事：年糕打完了疫苗。"}]');
INSERT INTO messages VALUES(5,10001,'10001/group-30001',1798908644611556,1003,1798908644611556704,10001,4,0,1798908644607582,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1002,"original":null},{"type":"text","text":"先打猫三联。"}]');
INSERT INTO messages VALUES(6,10001,'10001/group-30001',1798908644958637,1004,1798908644000000000,20001,4,1,1798908644958908,'{"kind":"sent"}','["群友1","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 记住我对花生过敏"}]');
INSERT INTO messages VALUES(7,10001,'10001/group-30001',1798908644964688,1005,1798908644964688073,10001,4,0,1798908644958908,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1004,"original":null},{"type":"text","text":"记住了。"}]');
INSERT INTO messages VALUES(8,10001,'10001/group-30001',1798908645309756,1006,1798908645000000000,20001,3,0,NULL,'{"kind":"not_addressed"}','["群友1","member",{"kind":"person"}]','[{"type":"text","text":"护照放在书桌的抽屉里"}]');
INSERT INTO messages VALUES(9,10001,'10001/group-30001',1798908645309791,1007,1798908645000000000,20002,3,0,NULL,'{"kind":"not_addressed"}','["群友2","member",{"kind":"person"}]','[{"type":"text","text":"周六一起去爬山"}]');
INSERT INTO messages VALUES(10,10001,'10001/group-30001',1798908645309801,1008,1798908645000000000,20001,3,0,NULL,'{"kind":"not_addressed"}','["群友1","member",{"kind":"person"}]','[{"type":"media","kind":"image","sticker":true,"summary":null,"url":"http://127.0.0.1:18477/cat.png","file":"cat.png","stored":{"hash":"5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030","kind":"image"}}]');
INSERT INTO messages VALUES(11,10001,'10001/group-30001',1798908645811348,1009,1798908645000000000,20002,4,1,1798908645811727,'{"kind":"sent"}','["群友2","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 把这个表情存下来"}]');
INSERT INTO messages VALUES(12,10001,'10001/group-30001',1798908645812558,NULL,1798908645812558262,10001,4,0,NULL,'{"kind":"passed"}','["summary","member",{"kind":"summary","speakers":[1,2,2027,7821,10001,20001,20002]}]','[{"type":"text","text":"大家聊了养猫的事：年糕打完了疫苗。"}]');
INSERT INTO messages VALUES(13,10001,'10001/group-30001',1798908645814883,1010,1798908645814883398,10001,4,0,1798908645811727,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1009,"original":null},{"type":"text","text":"存好了。"}]');
INSERT INTO messages VALUES(14,10001,'10001/group-30001',1798908646162930,1011,1798908646000000000,20002,4,1,1798908646163352,'{"kind":"sent"}','["群友2","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 周六有什么安排"}]');
INSERT INTO messages VALUES(15,10001,'10001/group-30001',1798908646167749,1012,1798908646167749900,10001,4,0,1798908646163352,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1011,"original":null},{"type":"text","text":"有活动。"}]');
INSERT INTO messages VALUES(16,10001,'10001/group-30001',1798908646514693,1013,1798908646000000000,20001,5,1,NULL,'{"kind":"consumed","by":"memory:command:memory"}','["群友1","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" /memory"}]');
INSERT INTO messages VALUES(17,10001,'10001/group-30001',1798908646515628,1014,1798908646515628705,10001,4,0,NULL,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1013,"original":null},{"type":"text","text":"关于你的笔记：\nw7821 对花生过敏\n这里只列本群的，私聊我可以看全部。你的发言也有保存。用 /forget 删除。"}]');
INSERT INTO messages VALUES(18,10001,'10001/group-30002',1798908646866671,1015,1798908646000000000,20002,4,1,1798908646867142,'{"kind":"sent"}','["群友2","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 两分钟后提醒我喝水"}]');
INSERT INTO messages VALUES(19,10001,'10001/group-30002',1798908646870513,1016,1798908646870513894,10001,4,0,1798908646867142,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1015,"original":null},{"type":"text","text":"好的。"}]');
INSERT INTO messages VALUES(20,10001,'10001/group-30002',1798908647218303,1017,1798908647000000000,20001,4,1,1798908647218639,'{"kind":"sent"}','["群友1","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 很久以后提醒我体检"}]');
INSERT INTO messages VALUES(21,10001,'10001/group-30002',1798908647220817,1018,1798908647220817759,10001,4,0,1798908647218639,'{"kind":"sent"}','["小聊","member",{"kind":"bot"}]','[{"type":"quote","id":1017,"original":null},{"type":"text","text":"到时提醒你。"}]');
INSERT INTO messages VALUES(22,10001,'10001/private-20002',1798908647569765,1019,1798908647000000000,20002,1,1,NULL,'{"kind":"waiting"}','["群友2","member",{"kind":"person"}]','[{"type":"text","text":"记住我住在杭州"}]');
INSERT INTO messages VALUES(23,10001,'10001/group-30003',1798908647572050,1020,1798908647000000000,20002,4,1,1798908647572327,'{"kind":"sending"}','["群友2","member",{"kind":"person"}]','[{"type":"at","user":10001,"name":"小聊"},{"type":"text","text":" 明天天气怎么样"}]');
CREATE TABLE transcript (
    chat TEXT NOT NULL,
    seq BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (chat, seq)
);
INSERT INTO transcript VALUES('10001/group-30001',1798908644260431,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908644254259,"speaker":20001,"text":"[16:50|群友1|20001|member|#1000] @小聊(10001) 我的猫叫年糕。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。它每天早上都来叫我起床，然后趴在窗台上晒太阳。"}}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644260432,'{"assistant":{"text":"真可爱。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644609988,'{"user":[{"summary":{"speakers":[1,2,2027,10001,20001],"text":"<abstract>大家聊了养猫的事：年糕打完了疫苗。</abstract>"}},{"text":"(Left out: messages up to 2027-01-02 Sat 16:50)"}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644609989,'{"assistant":{"text":"真可爱。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644610897,'{"user":[{"line":{"seq":1798908644607227,"speaker":20002,"text":"[16:50|群友2|20002|member|#1002] @小聊(10001) 猫要打哪些针？我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。"}}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644610898,'{"assistant":{"text":"先打猫三联。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644959709,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908644958637,"speaker":20001,"text":"[16:50|群友1|20001|member|#1004] @小聊(10001) 记住我对花生过敏"}}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644959710,'{"assistant":{"calls":[{"id":"call_1","name":"remember","arguments":"{\"about\": 20001, \"text\": \"对花生过敏\"}"}]}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644960131,'{"tool_result":{"call_id":"call_1","status":"ok","content":"{\"status\":\"ok\",\"result\":{\"id\":\"w7821\"}}"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908644964346,'{"assistant":{"text":"记住了。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645812560,'{"user":[{"summary":{"speakers":[1,2,2027,10001,20001],"text":"<abstract>大家聊了养猫的事：年糕打完了疫苗。</abstract>"}},{"summary":{"speakers":[1,2,2027,7821,10001,20001,20002],"text":"<abstract>大家聊了养猫的事：年糕打完了疫苗。</abstract>"}},{"text":"(Left out: messages up to 2027-01-02 Sat 16:50)"}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645812561,'{"assistant":{"text":"记住了。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645813224,'{"user":[{"line":{"seq":1798908645309756,"speaker":20001,"text":"[16:50|群友1|20001|member|#1006] 护照放在书桌的抽屉里"}},{"line":{"seq":1798908645309791,"speaker":20002,"text":"[16:50|群友2|20002|member|#1007] 周六一起去爬山"}},{"line":{"seq":1798908645309801,"speaker":20001,"text":"[16:50|群友1|20001|member|#1008] [sticker]"}},{"line":{"seq":1798908645811348,"speaker":20002,"text":"[16:50|群友2|20002|member|#1009] @小聊(10001) 把这个表情存下来"}}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645813225,'{"assistant":{"calls":[{"id":"call_2","name":"archive_meme","arguments":"{\"message_id\": 1008, \"description\": \"一只橘猫\", \"tags\": [\"猫\"]}"}]}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645814038,'{"tool_result":{"call_id":"call_2","status":"ok","content":"{\"status\":\"ok\",\"result\":{\"hash\":\"5e898edb\",\"new\":true}}"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908645814532,'{"assistant":{"text":"存好了。"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908646164445,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908646162930,"speaker":20002,"text":"[16:50|群友2|20002|member|#1011] @小聊(10001) 周六有什么安排"}}]}');
INSERT INTO transcript VALUES('10001/group-30001',1798908646164446,'{"assistant":{"calls":[{"id":"call_3","name":"recall","arguments":"{\"query\": \"爬山\"}"}]}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908646166870,'{"tool_result":{"call_id":"call_3","status":"ok","content":"{\"status\":\"ok\",\"result\":[\"[2027-01-02 16:50|群友2|20002|member|#1002] @小聊(10001) 猫要打哪些针？我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备些什么东西才好。我也想养一只，可是不知道要准备…\",\"[2027-01-02 16:50|群友1|20001|member|#1004] @小聊(10001) 记住我对花生过敏\",\"[2027-01-02 16:50|小聊|10001|you|#1001] [reply to #1000] 真可爱。\",\"[2027-01-02 16:50|summary] 大家聊了养猫的事：年糕打完了疫苗。\",\"[2027-01-02 16:50|小聊|10001|you|#1003] [reply to #1002] 先打猫三联。\",\"[2027-01-02 16:50|小聊|10001|you|#1005] [reply to #1004] 记住了。\",\"[2027-01-02 16:50|群友2|20002|member|#1007] 周六一起去爬山\",\"[2027-01-02 16:50|群友2|20002|member|#1009] @小聊(10001) 把这个表情存下来\",\"[2027-01-02 16:50|summary] 大家聊了养猫的事：年糕打完了疫苗。\",\"[2027-01-02 16:50|小聊|10001|you|#1010] [reply to #1009] 存好了。\"]}"}}');
INSERT INTO transcript VALUES('10001/group-30001',1798908646167408,'{"assistant":{"text":"有活动。"}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908646868128,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908646866671,"speaker":20002,"text":"[16:50|群友2|20002|member|#1015] @小聊(10001) 两分钟后提醒我喝水"}}]}');
INSERT INTO transcript VALUES('10001/group-30002',1798908646868129,'{"assistant":{"calls":[{"id":"call_4","name":"schedule","arguments":"{\"when\": \"2m\", \"text\": \"该喝水了\"}"}]}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908646868889,'{"tool_result":{"call_id":"call_4","status":"ok","content":"{\"status\":\"ok\",\"result\":{\"due\":\"2027-01-02 16:52\",\"id\":\"u1681\"}}"}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908646870018,'{"assistant":{"text":"好的。"}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908647219648,'{"user":[{"line":{"seq":1798908647218303,"speaker":20001,"text":"[16:50|群友1|20001|member|#1017] @小聊(10001) 很久以后提醒我体检"}}]}');
INSERT INTO transcript VALUES('10001/group-30002',1798908647219649,'{"assistant":{"calls":[{"id":"call_5","name":"schedule","arguments":"{\"when\": \"2099-03-01 08:00\", \"text\": \"去体检\"}"}]}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908647219979,'{"tool_result":{"call_id":"call_5","status":"ok","content":"{\"status\":\"ok\",\"result\":{\"due\":\"2099-03-01 08:00\",\"id\":\"w8956\"}}"}}');
INSERT INTO transcript VALUES('10001/group-30002',1798908647220493,'{"assistant":{"text":"到时提醒你。"}}');
INSERT INTO transcript VALUES('10001/private-20002',1798908647571209,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908647569765,"speaker":20002,"text":"[16:50|群友2|20002|member|#1019] 记住我住在杭州"}}]}');
INSERT INTO transcript VALUES('10001/private-20002',1798908647571210,'{"assistant":{"calls":[{"id":"call_6","name":"remember","arguments":"{\"about\": 20002, \"text\": \"住在杭州\"}"}]}}');
INSERT INTO transcript VALUES('10001/private-20002',1798908647571584,'{"tool_result":{"call_id":"call_6","status":"ok","content":"{\"status\":\"ok\",\"result\":{\"id\":\"r5102\"}}"}}');
INSERT INTO transcript VALUES('10001/group-30003',1798908648074683,'{"user":[{"text":"— date: 2027-01-02 Sat —"},{"line":{"seq":1798908647572050,"speaker":20002,"text":"[16:50|群友2|20002|member|#1020] @小聊(10001) 明天天气怎么样"}}]}');
INSERT INTO transcript VALUES('10001/group-30003',1798908648074684,'{"assistant":{"text":"明天是晴天。"}}');
CREATE TABLE sessions (
    chat TEXT PRIMARY KEY,
    view_from BIGINT NOT NULL,
    wake_at BIGINT,
    state TEXT NOT NULL
);
INSERT INTO sessions VALUES('10001/group-30001',1798908645812559,NULL,'{"cursor":1798908646162930,"view_from":1798908645812559,"sections":{"stickers":{"plugin":"memes","text":"Archive a sticker only when asked to, or when it is a clear reaction that would suit other conversations. Never archive one that shows a private person, personal details, or anything sexual or hateful. Send one now and then, where it fits."}},"token_ratio":0.97,"talk":{"last_spoke":"2027-01-02T16:50:46.167404342Z","ignored":0,"passes":0,"self_wakes":0}}');
INSERT INTO sessions VALUES('10001/group-30002',0,NULL,'{"cursor":1798908647218303,"view_from":0,"sections":{"stickers":{"plugin":"memes","text":"Archive a sticker only when asked to, or when it is a clear reaction that would suit other conversations. Never archive one that shows a private person, personal details, or anything sexual or hateful. Send one now and then, where it fits."}},"token_ratio":1.0,"talk":{"last_spoke":"2027-01-02T16:50:47.220490668Z","ignored":0,"passes":0,"self_wakes":0}}');
INSERT INTO sessions VALUES('10001/private-20002',0,0,'{"cursor":1798908647569765,"view_from":0,"sections":{"stickers":{"plugin":"memes","text":"Archive a sticker only when asked to, or when it is a clear reaction that would suit other conversations. Never archive one that shows a private person, personal details, or anything sexual or hateful. Send one now and then, where it fits."}},"open_run":{"authority":{"senders":[20002],"anonymous":false},"turns":1,"triggers":[1798908647569765],"done":[],"said":[],"answered":null,"ending":null,"concluded":false},"token_ratio":0.99,"talk":{"last_spoke":null,"ignored":0,"passes":0,"self_wakes":0}}');
INSERT INTO sessions VALUES('10001/group-30003',0,NULL,'{"cursor":1798908647572050,"view_from":0,"sections":{"stickers":{"plugin":"memes","text":"Archive a sticker only when asked to, or when it is a clear reaction that would suit other conversations. Never archive one that shows a private person, personal details, or anything sexual or hateful. Send one now and then, where it fits."}},"token_ratio":0.99,"talk":{"last_spoke":"2027-01-02T16:50:48.074676716Z","ignored":0,"passes":0,"self_wakes":0}}');
CREATE TABLE outbox (
    chat TEXT NOT NULL,
    id BIGINT NOT NULL,
    marked BIGINT NOT NULL,
    item TEXT NOT NULL,
    PRIMARY KEY (chat, id)
) WITHOUT ROWID;
INSERT INTO outbox VALUES('10001/group-30003',1798908648074677,0,'{"chat":{"account":10001,"key":"group-30003"},"id":1798908648074677,"message":{"reply_to":1020,"parts":[{"text":"明天是晴天。"}]},"typing_ms":0,"answers":1798908647572050,"run":1798908647572327,"marked":false}');
CREATE TABLE timers (
    chat TEXT NOT NULL,
    plugin TEXT NOT NULL,
    name TEXT NOT NULL,
    due BIGINT NOT NULL,
    timer TEXT NOT NULL,
    PRIMARY KEY (chat, plugin, name)
);
INSERT INTO timers VALUES('10001/group-30002','schedules','u1681',1798908766868512393,'{"chat":{"account":10001,"key":"group-30002"},"plugin":"schedules","name":"u1681","due":"2027-01-02T16:52:46.868512393Z","payload":{"creator":20002,"cron":null,"task":null,"text":"该喝水了"}}');
INSERT INTO timers VALUES('10001/group-30002','schedules','w8956',4076035200000000000,'{"chat":{"account":10001,"key":"group-30002"},"plugin":"schedules","name":"w8956","due":"2099-03-01T08:00:00Z","payload":{"creator":20001,"cron":null,"task":null,"text":"去体检"}}');
CREATE TABLE plugin_values (
    plugin TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (plugin, name)
);
INSERT INTO plugin_values VALUES('memory','person/20001/10001/group-30001','{"account":10001,"key":"group-30001"}');
INSERT INTO plugin_values VALUES('memory','note/10001/group-30001/20001/w7821','{"about":20001,"at":"2027-01-02T16:50:44.960007266Z","author":20001,"id":"w7821","source":1798908644958637,"text":"对花生过敏"}');
INSERT INTO plugin_values VALUES('memes','pin:5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030','true');
INSERT INTO plugin_values VALUES('memes','sticker:all:5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030','{"added":"2027-01-02T16:50:45.813623369Z","chat":{"account":10001,"key":"group-30001"},"description":"一只橘猫","hash":"5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030","sender":20001,"shared":true,"tags":["猫"]}');
INSERT INTO plugin_values VALUES('memory','person/20002/10001/private-20002','{"account":10001,"key":"private-20002"}');
INSERT INTO plugin_values VALUES('memory','note/10001/private-20002/20002/r5102','{"about":20002,"at":"2027-01-02T16:50:47.571374578Z","author":20002,"id":"r5102","source":1798908647569765,"text":"住在杭州"}');
CREATE TABLE runs (
    chat TEXT NOT NULL,
    id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    trace TEXT NOT NULL,
    PRIMARY KEY (chat, id)
);
INSERT INTO runs VALUES('10001/group-30001',1798908644255115,1798908644255117551,0,'{"chat":{"account":10001,"key":"group-30001"},"id":1798908644255115,"at":"2027-01-02T16:50:44.255117551Z","ms":5,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"hook":{"hook":"memes:hook:choice","changes":["set the section stickers"]}}],[0,{"event":"request"}],[5,{"model":{"model":"fake/actor","usage":{"input":1454,"cached":0,"output":40},"ms":4,"error":null}}],[5,{"event":"after_request"}],[5,{"event":"turn_end"}],[5,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30001',1798908644607582,1798908644607587574,0,'{"chat":{"account":10001,"key":"group-30001"},"id":1798908644607582,"at":"2027-01-02T16:50:44.607587574Z","ms":3,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"hook":{"hook":"compaction:hook:guard","changes":["attached a value","jumped to compact"]}}],[0,{"event":"compact"}],[2,{"hook":{"hook":"compaction:hook:summarise","changes":["replaced the view by 2 entries","logged a summary"]}}],[2,{"event":"after_compact"}],[2,{"event":"turn_start"}],[2,{"event":"before_compact"}],[2,{"event":"before_request"}],[2,{"event":"request"}],[3,{"model":{"model":"fake/actor","usage":{"input":1484,"cached":0,"output":40},"ms":0,"error":null}}],[3,{"event":"after_request"}],[3,{"event":"turn_end"}],[3,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30001',1798908644958908,1798908644958912655,0,'{"chat":{"account":10001,"key":"group-30001"},"id":1798908644958908,"at":"2027-01-02T16:50:44.958912655Z","ms":5,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"event":"request"}],[0,{"model":{"model":"fake/actor","usage":{"input":1519,"cached":0,"output":40},"ms":0,"error":null}}],[0,{"event":"after_request"}],[0,{"event":"tool_calling"}],[1,{"tool":{"name":"remember","status":"ok","ms":0}}],[1,{"event":"turn_start"}],[1,{"event":"before_compact"}],[1,{"event":"before_request"}],[1,{"event":"request"}],[5,{"model":{"model":"fake/actor","usage":{"input":1543,"cached":0,"output":40},"ms":4,"error":null}}],[5,{"event":"after_request"}],[5,{"event":"turn_end"}],[5,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30001',1798908645811727,1798908645811730982,0,'{"chat":{"account":10001,"key":"group-30001"},"id":1798908645811727,"at":"2027-01-02T16:50:45.811730982Z","ms":2,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"hook":{"hook":"compaction:hook:guard","changes":["attached a value","jumped to compact"]}}],[0,{"event":"compact"}],[0,{"hook":{"hook":"compaction:hook:summarise","changes":["replaced the view by 2 entries","logged a summary"]}}],[0,{"event":"after_compact"}],[0,{"event":"turn_start"}],[1,{"event":"before_compact"}],[1,{"event":"before_request"}],[1,{"event":"request"}],[1,{"model":{"model":"fake/actor","usage":{"input":1269,"cached":0,"output":40},"ms":0,"error":null}}],[1,{"event":"after_request"}],[1,{"event":"tool_calling"}],[2,{"tool":{"name":"archive_meme","status":"ok","ms":0}}],[2,{"event":"turn_start"}],[2,{"event":"before_compact"}],[2,{"event":"before_request"}],[2,{"event":"request"}],[2,{"model":{"model":"fake/actor","usage":{"input":1306,"cached":0,"output":40},"ms":0,"error":null}}],[2,{"event":"after_request"}],[2,{"event":"turn_end"}],[2,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30001',1798908646163352,1798908646163357495,0,'{"chat":{"account":10001,"key":"group-30001"},"id":1798908646163352,"at":"2027-01-02T16:50:46.163357495Z","ms":4,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"hook":{"hook":"memes:hook:choice","changes":["set the section sticker_choice"]}}],[0,{"event":"request"}],[1,{"model":{"model":"fake/actor","usage":{"input":1378,"cached":0,"output":40},"ms":0,"error":null}}],[1,{"event":"after_request"}],[1,{"event":"tool_calling"}],[3,{"tool":{"name":"recall","status":"ok","ms":2}}],[3,{"event":"turn_start"}],[3,{"event":"before_compact"}],[3,{"event":"before_request"}],[3,{"event":"request"}],[4,{"model":{"model":"fake/actor","usage":{"input":1759,"cached":0,"output":40},"ms":0,"error":null}}],[4,{"event":"after_request"}],[4,{"event":"turn_end"}],[4,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30002',1798908646867142,1798908646867147588,0,'{"chat":{"account":10001,"key":"group-30002"},"id":1798908646867142,"at":"2027-01-02T16:50:46.867147588Z","ms":2,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"hook":{"hook":"memes:hook:choice","changes":["set the section stickers","set the section sticker_choice"]}}],[0,{"event":"request"}],[0,{"model":{"model":"fake/actor","usage":{"input":1195,"cached":0,"output":40},"ms":0,"error":null}}],[0,{"event":"after_request"}],[0,{"event":"tool_calling"}],[1,{"tool":{"name":"schedule","status":"ok","ms":0}}],[1,{"event":"turn_start"}],[1,{"event":"before_compact"}],[1,{"event":"before_request"}],[2,{"event":"request"}],[2,{"model":{"model":"fake/actor","usage":{"input":1226,"cached":0,"output":40},"ms":0,"error":null}}],[2,{"event":"after_request"}],[2,{"event":"turn_end"}],[2,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30002',1798908647218639,1798908647218643299,0,'{"chat":{"account":10001,"key":"group-30002"},"id":1798908647218639,"at":"2027-01-02T16:50:47.218643299Z","ms":1,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"hook":{"hook":"memes:hook:choice","changes":["set the section sticker_choice"]}}],[0,{"event":"request"}],[1,{"model":{"model":"fake/actor","usage":{"input":1275,"cached":0,"output":40},"ms":0,"error":null}}],[1,{"event":"after_request"}],[1,{"event":"tool_calling"}],[1,{"tool":{"name":"schedule","status":"ok","ms":0}}],[1,{"event":"turn_start"}],[1,{"event":"before_compact"}],[1,{"event":"before_request"}],[1,{"event":"request"}],[1,{"model":{"model":"fake/actor","usage":{"input":1309,"cached":0,"output":40},"ms":0,"error":null}}],[1,{"event":"after_request"}],[1,{"event":"turn_end"}],[1,{"event":"agent_end"}]]}');
INSERT INTO runs VALUES('10001/group-30003',1798908647572327,1798908647572328118,0,'{"chat":{"account":10001,"key":"group-30003"},"id":1798908647572327,"at":"2027-01-02T16:50:47.572328118Z","ms":502,"outcome":{"kind":"sending"},"steps":[[0,{"event":"agent_start"}],[0,{"event":"turn_start"}],[0,{"event":"before_compact"}],[0,{"event":"before_request"}],[0,{"hook":{"hook":"memes:hook:choice","changes":["set the section stickers","set the section sticker_choice"]}}],[0,{"event":"request"}],[502,{"model":{"model":"fake/actor","usage":{"input":1194,"cached":0,"output":40},"ms":502,"error":null}}],[502,{"event":"after_request"}],[502,{"event":"turn_end"}],[502,{"event":"agent_end"}]]}');
CREATE TABLE purses (
    day TEXT NOT NULL,
    purse TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (day, purse)
) WITHOUT ROWID;
CREATE TABLE vectors (
    chat TEXT NOT NULL,
    seq BIGINT NOT NULL,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (chat, seq, model)
);
INSERT INTO vectors VALUES('10001/group-30001',1798908644254259,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645309801,'fake/embedder',X'');
INSERT INTO vectors VALUES('10001/group-30001',1798908646162930,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645814883,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645812558,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645811348,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645309791,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908645309756,'fake/embedder',X'7f00');
INSERT INTO vectors VALUES('10001/group-30001',1798908644964688,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908644958637,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908644611556,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908644609985,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908644607227,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30001',1798908644260846,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30002',1798908646866671,'fake/embedder',X'007f');
INSERT INTO vectors VALUES('10001/group-30003',1798908647572050,'fake/embedder',X'007f');
CREATE TABLE pending_messages (
    message INTEGER PRIMARY KEY,
    -- The segments that the index holds, if the message was revised after it was digested.
    indexed TEXT
);
INSERT INTO pending_messages VALUES(15,NULL);
INSERT INTO pending_messages VALUES(16,NULL);
INSERT INTO pending_messages VALUES(17,NULL);
INSERT INTO pending_messages VALUES(18,NULL);
INSERT INTO pending_messages VALUES(19,NULL);
INSERT INTO pending_messages VALUES(20,NULL);
INSERT INTO pending_messages VALUES(21,NULL);
INSERT INTO pending_messages VALUES(22,NULL);
INSERT INTO pending_messages VALUES(23,NULL);
CREATE TABLE pending_calls (
    id INTEGER PRIMARY KEY,
    hour BIGINT NOT NULL,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    task TEXT NOT NULL,
    model TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL
);
INSERT INTO pending_calls VALUES(1,499696,'10001/group-30001','20002','actor','fake/actor',1,0,1759,0,40,0);
INSERT INTO pending_calls VALUES(2,499696,'10001/group-30002','20002','actor','fake/actor',1,0,1195,0,40,0);
INSERT INTO pending_calls VALUES(3,499696,'10001/group-30002','20002','actor','fake/actor',1,0,1226,0,40,0);
INSERT INTO pending_calls VALUES(4,499696,'10001/group-30002','','embedding','fake/embedder',1,0,5,0,0,0);
INSERT INTO pending_calls VALUES(5,499696,'10001/group-30002','20001','actor','fake/actor',1,0,1275,0,40,0);
INSERT INTO pending_calls VALUES(6,499696,'10001/group-30002','20001','actor','fake/actor',1,0,1309,0,40,0);
INSERT INTO pending_calls VALUES(7,499696,'10001/private-20002','20002','actor','fake/actor',1,0,1192,0,40,0);
INSERT INTO pending_calls VALUES(8,499696,'10001/group-30003','20002','actor','fake/actor',1,0,1194,0,40,0);
INSERT INTO pending_calls VALUES(9,499696,'10001/group-30003','','embedding','fake/embedder',1,0,5,0,0,0);
CREATE TABLE speakers (
    person BIGINT NOT NULL,
    chat TEXT NOT NULL,
    PRIMARY KEY (person, chat)
) WITHOUT ROWID;
INSERT INTO speakers VALUES(20001,'10001/group-30001');
INSERT INTO speakers VALUES(20002,'10001/group-30001');
CREATE TABLE media (
    hash TEXT NOT NULL,
    message BIGINT NOT NULL,
    PRIMARY KEY (hash, message)
) WITHOUT ROWID;
INSERT INTO media VALUES('5e898edb9a3b136e41140302e888869d93d391bca8ed6915055d9a6a4580b030',10);
CREATE TABLE activity (
    chat TEXT NOT NULL,
    hour BIGINT NOT NULL,
    heard BIGINT NOT NULL,
    sent BIGINT NOT NULL,
    first_message BIGINT NOT NULL,
    last_message BIGINT NOT NULL,
    PRIMARY KEY (chat, hour)
) WITHOUT ROWID;
INSERT INTO activity VALUES('',499696,8,4,1,14);
INSERT INTO activity VALUES('10001/group-30001',499696,8,4,1,14);
CREATE TABLE usage_hours (
    hour BIGINT NOT NULL,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    task TEXT NOT NULL,
    model TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (chat, hour, person, task, model)
) WITHOUT ROWID;
INSERT INTO usage_hours VALUES(499696,'10001/group-30001','','embedding','fake/embedder',3,0,15,0,0,0);
INSERT INTO usage_hours VALUES(499696,'10001/group-30001','','utility','fake/helper',2,0,936,0,80,0);
INSERT INTO usage_hours VALUES(499696,'10001/group-30001','20001','actor','fake/actor',3,0,4516,0,120,0);
INSERT INTO usage_hours VALUES(499696,'10001/group-30001','20002','actor','fake/actor',4,0,5437,0,160,0);
INSERT INTO usage_hours VALUES(499696,'10001/group-30001','20002','embedding','fake/embedder',1,0,5,0,0,0);
CREATE TABLE usage_days (
    dimension TEXT NOT NULL,
    day BIGINT NOT NULL,
    name TEXT NOT NULL,
    calls BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    input BIGINT NOT NULL,
    cached BIGINT NOT NULL,
    output BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (dimension, day, name)
) WITHOUT ROWID;
INSERT INTO usage_days VALUES('chat',20820,'10001/group-30001',13,0,10909,0,360,0);
INSERT INTO usage_days VALUES('hour',20820,'499696',13,0,10909,0,360,0);
INSERT INTO usage_days VALUES('model',20820,'fake/actor',7,0,9953,0,280,0);
INSERT INTO usage_days VALUES('model',20820,'fake/embedder',4,0,20,0,0,0);
INSERT INTO usage_days VALUES('model',20820,'fake/helper',2,0,936,0,80,0);
INSERT INTO usage_days VALUES('person',20820,'',5,0,951,0,80,0);
INSERT INTO usage_days VALUES('person',20820,'20001',3,0,4516,0,120,0);
INSERT INTO usage_days VALUES('person',20820,'20002',5,0,5442,0,160,0);
INSERT INTO usage_days VALUES('task',20820,'actor',7,0,9953,0,280,0);
INSERT INTO usage_days VALUES('task',20820,'embedding',4,0,20,0,0,0);
INSERT INTO usage_days VALUES('task',20820,'utility',2,0,936,0,80,0);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','search','search',0,'CREATE VIRTUAL TABLE search USING fts5 (terms, content = '''', detail = none, columnsize = 0, tokenize = ''ascii'')');
CREATE TABLE IF NOT EXISTS 'search_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO search_data VALUES(1,X'0e8b54');
INSERT INTO search_data VALUES(10,X'000000030102040002010102020102');
INSERT INTO search_data VALUES(137438953473,X'000003790630313030303182808080800102030106c2a732373131828080808002020102030434653231828080808001050601328280808080030103e4b8808280808080030403e58faa8280808080030301898280808080050403e8819482808080800503018a8280808080010403e699928280808080010403e983bd82808080800103018d8280808080030403e79fa582808080800303019c8280808080030403e8a5bf8280808080030202b9888280808080030403e4b89c82808080800303019f8280808080030403e683b38280808080030202ba86828080808004030403e585bb8280808080040403e796ab82808080800403018b82808080800403019b8280808080030403e4bb808280808080030403e992888280808080030202bb808280808080030403e4b9888280808080030202bd8f828080808006010403e4ba868280808080070403e688918280808080060103e585888280808080050403e689938280808080050301bb828080808003010403e4b8808280808080030403e78cab828080808004020287868280808080030403e5a48782808080800302028faa8280808080030301ab8280808080010403e5b9b48280808080010403e688918280808080010301af828080808002010403e698af8280808080030403e788b18280808080020301b08280808080010403e4b88a8280808080010202908e8280808080010403e8b6b4828080808001020293aa8280808080030403e4ba9b82808080800302029ca88280808080010403e7aa978280808080010202a4878280808080030403e4ba9b8280808080030301a78280808080040403e5aeb68280808080040301a98280808080010403e697a98280808080010301aa8280808080010403e998b38280808080010202a5bd8280808080030202ae838280808080010403e6af8f82808080800103018c8280808080040403e4ba868280808080040301b68280808080040403e8818a8280808080040202afb98280808080060403e88ab18280808080060202b08f82808080800102030403e8818a82808080800102030202b9b4828080808001030403e7b395828080808001030202ba8a8280808080010103e683b38280808080030403e585bb8280808080030202889182808080800102030403e4b99f8280808080030403e5afb98280808080060403e79a848280808080010403e8b5b78280808080010202898d828080808003040f110d090b0b090b090b0b090b090b0a0b090b0b0b0b09090b0b0a0b0b0b0b0b0b0a0b0b0a0b0a090b0b0a0b0b090b0a0b0a0b0a0b0a0b090b090b090b0a0a0b090b090b0a0b0c0d0b0c0a0b0b0c0b0b0b0b');
INSERT INTO search_data VALUES(137438953474,X'000002b40730e6898de5a5bd82808080800303019382808080800301010403e593aa8280808080030502ae8c8280808080040403e78cab8280808080050202958f828080808006020297a98280808080010403e4b88a828080808001020298af8280808080030403e4b88d828080808003020299928280808080010403e5a4aa82808080800102029da58280808080010403e58fab8280808080010202af8f8280808080010403e5a4a98280808080010103e784b68280808080010403e5908e828080808001020288b182808080800202028cab8280808080010201010403e4b8898280808080050403e58fab8280808080010403e79a848280808080040403e8a6818280808080030202949f8280808080060403e8bf87828080808006020296ab8280808080040403e88b9782808080800402029a84828080808001030403e4ba8b8280808080040403e78cab82808080800102029c9f8280808080020403e58faf82808080800202029fa58280808080030403e981938280808080030202aa978280808080010403e58fb08280808080010202b395828080808001030403e689938280808080040103e8818a8280808080010201020403e4ba8682808080800403019482808080800502028ab18280808080060403e7949f82808080800602028b978280808080040202a5bf8280808080030403e6898d8280808080030202a6818280808080030403e587868280808080030403e689938280808080030202aeb0828080808006010403e4bd8f828080808006010202b5b78280808080010403e5ba8a8280808080010202b6b48280808080010403e59ca88280808080010202bf878280808080060403e6958f8280808080060103e981938280808080030403e8a681828080808003020283bd8280808080010403e69da582808080800102029288828080808003020298b3828080808001040e0b0b0a0b0a0a0b0a0b0a0b0a0b0a0b0b0b0a0d0b0b0b0b0a0b0a0b0b0b0b0a0b0a0b0a0b0b0b0e0b090a0b0a0a0b0a0b0b0b0c0a0b0a0b0a0b0b0b0a0b0a');
INSERT INTO search_data VALUES(274877906945,X'0000037d0630313030303182808080800b030107737469636b657282808080800a0106c2a73237313182808080800c010304346532318280808080080206013282808080800902030103e4b8808280808080090403e8b5b782808080800903018b82808080800b0403e69da582808080800b0301aa82808080800b0403e8a1a882808080800b0202b98882808080800e0403e5ae8982808080800e0301a68280808080080403e6a18c8280808080080202ba8682808080800c010403e585bb82808080800c0403e796ab82808080800c03018b82808080800c0202bb8082808080800e0403e4b98882808080800e0103e585ad828080808009050403e4b8808280808080090403e69c8982808080800e0301bb82808080800c0403e78cab82808080800c02028ebb8280808080090403e788ac828080808009020291a8828080808009050403e585ad8280808080090502029ca88280808080080403e4b9a68280808080080202a4a782808080800c0403e5aeb682808080800c0202a5bd82808080800d0403e4ba8682808080800d0202ad9882808080800b020403e4b88b82808080800b0403e5a5bd82808080800d0202ae8982808080800e0403e68e9282808080800e03018c82808080800c0403e4ba8682808080800c0301b682808080800c0403e8818a82808080800c0202b08f82808080800b030403e8818a82808080800b030202b1898280808080080403e9878c8280808080080301b18280808080090202b9b482808080800c0403e7b39582808080800c0103e6838582808080800b0403e5ad9882808080800b0202899382808080800c0403e5ae8c82808080800c02028a8a82808080800b0403e8bf9982808080800b0301a48280808080080403e785a78280808080080301bd8280808080080403e5b18982808080800802028e9282808080800e020294be8280808080080403e59ca882808080800802029c8982808080800e0403e4bb8082808080800e02029da582808080800b0202a18c8280808080080403e79a848280808080080103e785a78280808080080403e694be828080808008020288ac8280808080090403e5b1b182808080800902028cab82808080800c0403e79a8482808080800c020296ab82808080800c0403e88b9782808080800c02029a84828080808008040403e4ba8b82808080800c0403e68abd8280808080080202b39582808080800c0403e6899382808080800c040e0f0f0d0b0b0b090b090b0a0b090b0b0b0b090a0b0c0b0b090b0a0b0b0c0a0b0a0b0a0b0b0b0b0a0b090b090b0b0c0a0b090a0b0b0b0a0b0a0b090b090b0a0a0b0a0b0a0a0b0b0b0a0b0a0b0a0b0b0b0b0a');
INSERT INTO search_data VALUES(274877906946,X'000000700430e8818a82808080800b01020403e4ba8682808080800c02028b9782808080800c0202a1a882808080800b0403e6838582808080800b0202b5b78280808080090403e58ebb8280808080090202bf9982808080800b0403e4b8aa82808080800b0103e9878c828080808008040d0b0a0a0b0a0b0a0b');
CREATE TABLE IF NOT EXISTS 'search_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO search_idx VALUES(1,X'',2);
INSERT INTO search_idx VALUES(1,X'30e6898de5',4);
INSERT INTO search_idx VALUES(2,X'',2);
INSERT INTO search_idx VALUES(2,X'30e8',4);
CREATE TABLE IF NOT EXISTS 'search_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO search_config VALUES('automerge',8);
INSERT INTO search_config VALUES('pgsz',980);
INSERT INTO search_config VALUES('secure-delete',1);
INSERT INTO search_config VALUES('version',4);
CREATE INDEX chats_by_activity ON chats (last_seq);
CREATE INDEX messages_of_account ON messages (account, seq);
CREATE INDEX messages_by_platform_id ON messages (chat, platform_id) WHERE platform_id IS NOT NULL;
CREATE INDEX messages_due ON messages (chat, seq) WHERE attention <= 1;
CREATE INDEX messages_held ON messages (chat, seq) WHERE attention = 2;
CREATE INDEX sessions_waking ON sessions (chat, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_id ON runs (id);
CREATE INDEX runs_failed ON runs (id) WHERE failed = 1;
CREATE INDEX usage_by_hour ON usage_hours (hour);
CREATE INDEX usage_by_person ON usage_hours (person, hour);
PRAGMA writable_schema=OFF;
COMMIT;
PRAGMA user_version = 1;
