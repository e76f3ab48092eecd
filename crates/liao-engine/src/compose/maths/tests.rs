use super::*;
use crate::compose::plain::Plain;

fn plain(markdown: &str) -> String {
    Plain::new(markdown, str::to_owned).text()
}

#[track_caller]
fn assert_all(convert: fn(&str) -> String, cases: &[(&str, &str)]) {
    let wrong: Vec<_> =
        cases.iter().map(|case| (convert(case.0), case.1)).filter(|(got, wanted)| got != wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_formula_reads_as_it_is_meant() {
    assert_all(
        to_unicode,
        &[
            (r"E=mc^2", "E = mc²"),
            (r"\sin\frac{x}{2} + \frac{a}{b}\cdot c", "sin (x/2) + (a/b)·c"),
            (r"|-3|-|x|", "|-3| - |x|"),
            (r"a_{n+1} \leq -\alpha x_i^2", "aₙ₊₁ ≤ -αxᵢ²"),
            (r"\frac{a+b}{2c}", "(a + b)/(2c)"),
            (r"\frac12 mv^2 + \frac{dy}{dx}", "(1/2)mv² + dy/dx"),
            (r"2\frac{1}{3} \div \frac{a}{b}", "2 1/3 ÷ (a/b)"),
            (r"\frac{\frac{1}{x}}{(x+1)^2}", "(1/x)/(x + 1)²"),
            (r"\frac{1}{(a+b)(a-b)}", "1/((a + b)(a - b))"),
            (r"\sqrt{2}x + \sqrt[3]{x+1} + \sqrt{2\pi}", "√2 x + ∛(x + 1) + √(2π)"),
            (r"e^{i\pi} + x_b y", "e^(iπ) + x_b y"),
            (r"\sin^2\theta + \log_2 n + \ln(x)", "sin² θ + log₂ n + ln(x)"),
            (r"\lim_{x \to 0} \frac{\sin x}{x}", "lim(x→0) (sin x)/x"),
            (r"\sum_{i=1}^n i + \int_0^\infty f\,\mathrm{d}x", "∑ᵢ₌₁ⁿ i + ∫(0→∞) f dx"),
            (r"\left( \frac{a}{b} \right)^n", "(a/b)ⁿ"),
            (r"x \in \mathbb{R}, x \not\in \{1, 2\}", "x ∈ ℝ, x ∉ {1, 2}"),
            (r"90^\circ, f'(x), 50\%, 1{,}000", "90°, f′(x), 50%, 1,000"),
            (r"v = 3 \text{ m/s} \text{（向右）}", "v = 3 m/s（向右）"),
            (r"\begin{bmatrix} 1 & -2 \\ 3 & 4 \\ \end{bmatrix}", "[1, -2; 3, 4]"),
            (r"\begin{cases} x, & x \ge 0 \\ -x, & \text{else} \end{cases}", "{ x, x ≥ 0; -x, else }"),
            (r"\begin{aligned} a &= b \\[2pt] &= -c \end{aligned}", "a = b\n= -c"),
            (r"\ce{2H2 + O2 -> 2H2O} \quad \ce{SO4^2-}", "2H₂ + O₂ → 2H₂O  SO₄²⁻"),
            (r"\frac{1}{\sqrt{x", "1/√x"),
        ],
    );
}

#[test]
fn formulas_are_found_however_a_model_marks_them() {
    assert_all(
        plain,
        &[
            (r"设 $x$、$ y $ 和 \( z^2 \)", "设 x、y 和 z²"),
            (r"H$_2$O, the $n$th, 5 $\mu$m, $2x$, $f(a, b)$, ② $-$ ①", "H₂O, the nth, 5 μm, 2x, f(a, b), ② - ①"),
            (r"It costs $5, so $\frac{1}{2}$ is \$2.50", "It costs $5, so 1/2 is $2.50"),
            ("$F_合=ma$", "F_合 = ma"),
            (r"得 $$a=1$$。再看 $$b$$ 的值", "得\na = 1\n再看 b 的值"),
            ("> $$\n> a > b\n> $$", "a > b"),
            (r"所以 3 \times 4 = \boxed{12}，\sqrt{2}", "所以 3 × 4 = 【12】，√2"),
            ("so\n```math\n\\frac{1}{3}\n```\nand $x$", "so\n1/3\nand x"),
            (r"x^{2}+y_{1}=3，\left(a+b\right)，\sin x", "x²+y₁=3，(a+b)，sin x"),
            (r"if \\(x \\le 3\\), \\[\\frac{a}{b}\\]", "if x ≤ 3,\na/b"),
            (r"$\underbrace{a+a}_{n}=na$", "(a + a) [← n] = na"),
            ("| a | b |\n|-|-|\n| x<br>y | z |", "| a | b |\n|-|-|\n| x; y | z |"),
            ("cut off: \\[ \\frac{a}{b", "cut off:\na/b"),
            ("𠀀 $a*b*c$ 𠀁", "𠀀 a * b * c 𠀁"),
        ],
    );
}

#[test]
fn prices_variables_paths_faces_and_code_are_not_formulas() {
    let texts = [
        "$5 and $10, or $5-$10, or $ 5 and $ 10",
        "原价$5，现价$3。5$和10$，US$20/HK$150",
        "between 5$ and 10$, $1,000 (about $900 after tax)",
        "rated $$ or $$$, and cheap is $$",
        "echo $HOME/$USER ${a}${b} $1 $2 $$",
        "$a = $b + $c; $x->y($z)",
        r"HEAD^{tree}, file_{n}.txt, {a}_{b}, \\(\\d+\\)",
        "```latex\n\\frac{1}{2}\n```",
        "=SUM($A$1:$B$2)",
        r"C:\temp\pi, dir\alpha, \beta\notes.txt, a\nb, \d{3}, $HOME\bin;$PATH",
        r"($_$) \(^o^)/ \(≧▽≦)/ ¯\_(ツ)_/¯ see \[1\]",
        "`$x^2$` and\n```\n\\[ \\alpha \\]\n```",
    ];
    assert_all(plain, &texts.map(|text| (text, text)));
}

#[test]
fn no_input_leaves_a_command_or_breaks_the_reader() {
    let pieces: Vec<_> = r"\frac \sqrt \text \begin \end \left \ce { } { } [ ] ^ _ & \\ $ \( \) \[ \] x 字 | \over"
        .split(' ')
        .chain([" ", "\n", "\n\n", "\n```math\n", "\n```\n", "x^{", "{cases}", "\n|-|\n"])
        .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let latex: String = (0..rng.usize(1..20)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert!(!to_unicode(&latex).contains('\\'), "{latex:?}");
        let plain = Plain::new(&latex, str::to_owned);
        let figures = plain.figures();
        let text = plain.text();
        assert!(figures.iter().all(|figure| text.contains(&figure.words)), "{latex:?}");
    }
    for opener in ["{", r"\sqrt", "x^{", r"\sqrt[", r"a \over "] {
        assert!(!to_unicode(&opener.repeat(2000)).contains('\\'));
    }
}
