//! Each kind of file, as people really save it.

use liao::host::{MAX_DOCUMENT_BYTES, Unreadable};

use super::{read, samples::*, text_of};

fn saved_every_way(text: &str) -> Vec<Vec<u8>> {
    let windows = text.replace('\n', "\r\n");
    let big_endian = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let with_mark = format!("\u{feff}{windows}").into();
    vec![text.into(), text.replace('\n', "\r").into(), with_mark, gbk(&windows), utf16(&windows), big_endian]
}

#[tokio::test]
async fn text_reads_alike_however_it_was_saved() {
    for text in [
        "实验报告要求\n\n三月五日前提交，不少于 3000 字。",
        "联通",
        "你好",
        "密码：abc123",
        "fn main() {\n\t// 注释\n}",
    ] {
        for bytes in saved_every_way(text) {
            assert_eq!(text_of("a.txt", bytes).await, text);
        }
    }
    let traditional = "這是一份實驗報告的要求，請在三月五日之前繳交。";
    assert_eq!(text_of("a.md", encoding_rs::BIG5.encode(traditional).0).await, traditional);
    let log = ["服务已经启动，端口正常".as_bytes(), b"\xff", "连接成功".as_bytes()].concat();
    assert_eq!(text_of("a.log", log).await, "服务已经启动，端口正常\u{fffd}连接成功");
    assert_eq!(text_of("a.txt", "导出的\0记录").await, "导出的记录");
    assert_eq!(text_of("a.py", "SIGNATURE = '%PDF-'").await, "SIGNATURE = '%PDF-'");
}

#[tokio::test]
async fn a_table_reads_alike_however_it_was_saved() {
    let table =
        "| 姓名 | 备注 | 分数 |\n| --- | --- | --- |\n| 张三 | 迟到; 早退, \"两次\" a\\|b | 9 |\n| 李四 | | 8 |";
    let saved =
        |by: &str| format!("姓名{by}备注{by}分数\n张三{by}\"迟到;\n早退, \"\"两次\"\" a|b\"{by}9\n李四{by}{by}8\n");
    let hinted = format!("sep=;\n{};;\n", saved(";"));
    for (name, text) in [("a.csv", saved(",")), ("a.CSV", saved(";")), ("a.csv", hinted), ("a.txt", saved("\t"))] {
        for bytes in saved_every_way(&text) {
            assert_eq!(text_of(name, bytes).await, table, "{text}");
        }
    }
    let european = encoding_rs::WINDOWS_1252.encode("Straße;Größe\nMüller café;1,5\nKöln;2,5").0;
    assert!(text_of("a.csv", european).await.ends_with("| Müller café | 1,5 |\n| Köln | 2,5 |"));
    assert_eq!(
        text_of("a.txt", encoding_rs::WINDOWS_1252.encode("Müller wohnt in Köln").0).await,
        "Müller wohnt in Köln"
    );
    assert_eq!(text_of("a.csv", "名单\n张三\n").await, "名单\n\n张三");
}

#[tokio::test]
async fn a_pdf_has_its_pages_and_the_characters_that_people_type() {
    let pages = [
        writing("Unicode", "⽤⼾⼿册：⻓度是 10⁵ 米"),
        SCAN.into(),
        writing("Gbk", "考试在2027年1月5日，A楼"),
        format!("{SCAN}{}", writing("Unicode", "写在背景图上的通知")),
        format!("{SCAN}3 Tr {}", writing("Unicode", "扫描仪认出来的字")),
    ];
    let document = read("a.pdf", pdf(&pages, "")).await.unwrap();
    let lines: Vec<_> = document.text.lines().map(|line| line.trim_start_matches(['#', ' '])).collect();
    let expected = "[page 1]\n用户手册：长度是 10⁵ 米\n\n[page 3]\n考试在2027年1月5日，A楼\n\n[page 4]\n写在背景图上的通知\n\n\
        [page 5]\n扫描仪认出来的字\n";
    assert_eq!(lines.join("\n"), expected);
    assert_eq!(document.scanned_pages, [2]);
}

#[tokio::test]
async fn office_files_keep_their_headings_rows_and_slides() {
    let body = r#"<w:p><w:pPr><w:outlineLvl w:val="0"/></w:pPr><w:r><w:t>要求</w:t></w:r></w:p>
        <w:p><w:r><w:t>截止</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>日期</w:t></w:r><w:r><w:t>见 a_b*c[1]</w:t></w:r></w:p>"#;
    assert_eq!(text_of("misnamed.doc", docx(body)).await, "# 要求\n\n截止日期见 a_b*c[1]");

    let rows = [vec!["成绩表"], vec!["班级", "姓名"], vec!["一班", "张三"], vec!["", "李四"]];
    let rows = rows.map(|row| row.into_iter().map(String::from).collect());
    let merged = r#"<mergeCells><mergeCell ref="A1:B1"/><mergeCell ref="A3:A4"/></mergeCells>"#;
    let table = "成绩表\n\n| 班级 | 姓名 |\n| --- | --- |\n| 一班 | 张三 |\n| 一班 | 李四 |";
    assert_eq!(text_of("a.xlsx", xlsx(&rows, merged)).await, table);

    assert_eq!(text_of("a.pptx", pptx(["开场", "结论"])).await, "[page 1]\n\n开场\n\n[page 2]\n\n结论");
    assert_eq!(text_of("a.epub", epub("<h1>第一章</h1><p>从前<b>有</b>座山</p>")).await, "# 第一章\n\n从前有座山");
    assert_eq!(text_of("a.doc", r"{\rtf1\ansi Plain words\par}").await, "Plain words");
}

#[tokio::test]
async fn a_workbook_of_300_000_cells_fits_the_readers_memory() {
    let row = |n: u32| [format!("学生{n}")].into_iter().chain((1..10).map(|k| format!("{n}.{k}"))).collect();
    let text = text_of("a.xlsx", xlsx(&(1..=30_000).map(row).collect::<Vec<_>>(), "")).await;
    assert!(text.starts_with("## 成绩\n\n| 学生1 | 1.1 | 1.2 |"));
    assert!(text.lines().last().unwrap().starts_with("| 学生30000 | 30000.1 |"));
}

#[tokio::test]
async fn html_is_read_under_any_name_and_in_any_encoding() {
    let page = "<!doctype html><title>猫 &amp; 狗</title><style>p{}</style><script>if (a<b) '</p>'</script>\
        <nav><a href=/>Home</a></nav><h2>One\n  <b>two</b></h2><svg><text>icon</text></svg><pre>a\n  b</pre>\
        <ol start=3><li>10<sup>5</sup><li><a href='https://a.test/x'>there</a></ol>\
        <table><tr><td>x<td>y<tr><td rowspan=2>1<td>2<tr><td>3</table>";
    let expected = "# 猫 & 狗\n\n## One two\n\n```\na\n  b\n```\n\n3. 10^5\n4. [there](https://a.test/x)\n\n\
        | x | y |\n| --- | --- |\n| 1 | 2 |\n| 1 | 3 |";
    let declared = gbk(&page.replace("<title>", "<meta charset=gb2312><title>"));
    for (name, bytes) in [("a.html", page.into()), ("a.htm", declared), ("a.xls", utf16(page)), ("a.html", gbk(page))] {
        assert_eq!(text_of(name, bytes).await, expected, "{name}");
    }
    assert_eq!(text_of("deep.html", "<span>".repeat(5000) + "word").await, "word");
}

#[tokio::test]
async fn what_cannot_be_read_gets_its_true_reason() {
    let whole = pdf(&[writing("Unicode", "文字")], "");
    let word = docx("<w:p><w:r><w:t>text</w:t></w:r></w:p>");
    let cases = [
        ("a.pdf", pdf(&[SCAN.into()], ""), Unreadable::Scanned),
        ("a.pdf", pdf(&[String::new()], ""), Unreadable::Empty),
        ("a.pdf", pdf(&[writing("Unicode", "文字")], "/Encrypt 6 0 R/ID[<00><00>]"), Unreadable::Encrypted),
        ("a.pdf", whole[..2000].into(), Unreadable::Damaged),
        ("a.docx", word[..word.len() / 2].into(), Unreadable::Damaged),
        ("a.docx", vec![0; 5000], Unreadable::Damaged),
        ("a.docx", docx(&("<w:sdt>".repeat(5000) + &"</w:sdt>".repeat(5000))), Unreadable::TooComplex),
        ("a.zip", zip(&[("a.txt", "text".into())]), Unreadable::NotADocument),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".into(), Unreadable::NotADocument),
        ("a.txt", utf16(" \r\n"), Unreadable::Empty),
        ("a.txt", Vec::new(), Unreadable::Empty),
        ("a.txt", vec![0; MAX_DOCUMENT_BYTES + 1], Unreadable::TooLarge),
    ];
    for (name, bytes, reason) in cases {
        assert_eq!(read(name, bytes).await, Err(reason), "{name}");
    }
}
