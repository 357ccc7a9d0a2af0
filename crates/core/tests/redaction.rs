use deliberation_core::environment::Environment;
use deliberation_core::secrets::Redactor;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Made up, and joined at run time so that no scanner takes this file for a leak.
fn fake(prefix: &str, length: usize) -> String {
    prefix.chars().chain("a7Kq2Zx9Lm4Tb8Vc3Nw6".chars().cycle().take(length)).collect()
}

fn mask(text: &str) -> String {
    Redactor::default().mask(text).into_owned()
}

#[test]
fn each_known_shape_is_masked_whole() {
    let prefixes = [
        "sk-",
        "sk-ant-api03-",
        "sk-or-v1-",
        "sk-proj-",
        "xai-",
        "ghp_",
        "github_pat_11_",
        "glpat-",
        "AIza",
        "sk_live_",
        "rk_test_",
        "whsec_",
        "xoxb-12-34-",
        "npm_",
        "hf_",
        "pypi-Ag",
        "lin_api_",
        "hvs.",
    ];
    let mut secrets: Vec<String> = prefixes.iter().map(|prefix| fake(prefix, 48)).collect();
    secrets.extend([
        format!("AKIA{}", fake("", 16).to_uppercase()),
        format!("{}.{}.{}", fake("eyJ", 20), fake("eyJ", 30), fake("", 30)),
        format!("{}.{}", fake("SG.", 22), fake("", 43)),
        format!("dop_v1_{}", "0f".repeat(32)),
        format!("AGE-SECRET-KEY-1{}", fake("", 58).to_uppercase()),
    ]);
    for secret in secrets {
        assert_eq!(mask(&format!("ключ {secret}, twice: \\n{secret}")), "ключ [REDACTED_1], twice: \\n[REDACTED_1]");
    }
}

#[test]
fn a_value_is_masked_by_what_stands_around_it() {
    let random = fake("", 40);
    let cases = [
        ("postgres://app:@@db.internal/x", "s3cr3t"),
        ("redis://:@@cache:6379", "p@ssw0rd"),
        ("Authorization: Basic @", "dXNlcjpwYXNz"),
        ("curl -H 'X: Bearer @'", &random),
        ("https://hooks.slack.com/services/@", "T0000000/B0000000/abcdefghijklmnop"),
        ("https://discord.com/api/webhooks/123/@", &random),
        ("bot123456789:@/send", &fake("AA", 33)),
        ("AccountKey=@;", &random),
        ("password = \"@\"", "hunter2"),
        ("password=@", "hunter2"),
        ("DB_PASSWORD=@\n", "swordfish"),
        ("DB_PASS=@\n", "swordfish"),
        ("+export PGPASSWORD='@'", "correct horse"),
        ("  password: @\n", "correcthorse"),
        ("{\"dbPassword\": \"@\"}", "Password123!"),
        ("{\\\"password\\\":\\\"@\\\"}", "tr0ub4dor"),
        ("const PASSWORD: &str = \"@\";", "opensesame"),
        ("<password>@</password>", "hunter22"),
        ("my password is @ for now", "hunter22"),
        ("aws_secret_access_key = @", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzzKEY"),
        ("AWS_SECRET_ACCESS_KEY=@", "wJalrXUtnFEMI/KxMDENG/bPxRfiCYzzzzzzzKEY"),
        ("CLIENT_SECRET=@\n", "topsecretvalue"),
        ("api_key: '@'", &random),
        ("headers[\"x-api-key\"] = \"@\"", &random),
        ("//registry.example/:_authToken=@", &random),
        ("https://x.test/cb?access_token=@&state=1", &random),
        ("DB_PASSWORD=@\n", "a(b)c;d,e#1"),
        ("DB_PASSWORD_PROD=@", "S3cr3tPw90"),
        ("API_KEY_PROD = \"@\"", &random),
        ("openai_key = \"@\"", &random),
        ("client-key-data: @\n", &random),
        ("const API_KEY: &'static str = \"@\";", &random),
        ("var apiKey string = `@`", &random),
        ("const apiKey =\n  '@';", &random),
        ("password: @\n", "SuperSecretValue"),
        ("password: @\n", "P4ssw0rd(2024)!x"),
        ("password: @ # old\n", "Tr0ub4dor&3xyz"),
        ("spring.datasource.password=@\n", "MySecretPass"),
        ("Server=db;Password=@;User=sa", "VerySecret!"),
        ("SECRET_KEY = '@'", "django-insecure-a8$(k2m9x7q"),
        ("define('DB_PASSWORD', '@');", "swordfish"),
        ("process.env.API_KEY || \"@\"", &random),
        ("- name: DB_PASSWORD\n  value: @\n", "swordfish"),
        ("ENV API_KEY @\n", &random),
        ("#define WIFI_PASSWORD \"@\"", "swordfish"),
        ("CREATE USER app WITH PASSWORD '@';", "swordfish"),
        ("tool --password @ --verbose", "hunter22"),
        ("curl -s -u admin:@ https://x.test", "swordfish"),
        ("\u{1b}[32m@", &fake("ghp_", 36)),
        ("const apiKey =\r\n  '@';", &random),
        ("- name: DB_PASSWORD\r\n  value: @\r\n", "swordfish"),
        ("user: me\rpassword: @\r", "correcthorse"),
        ("+\u{feff}password: @\n", "correcthorse"),
        ("cafe\u{301}_password: @\n", "correcthorse"),
        ("caf\u{fffd}_password: @\n", "correcthorse"),
        ("\u{fffd}L@", &fake("sk-", 40)),
        ("\u{a0}\u{a0}password:\u{a0}@\n", "correcthorse"),
        ("call(token=@, 1)", &fake("", 9000)),
        ("API_KEY=@\n", &fake("", 9000)),
        ("password：@\n", "correcthorse"),
        ("Use password = “@” here", "correct horse"),
        ("{“api_key”: “@”}", &random),
    ];
    for (template, secret) in cases {
        let masked = mask(&template.replacen('@', secret, 1));
        assert_eq!(masked, template.replacen('@', "[REDACTED_1]", 1), "{template}");
    }
}

#[test]
fn ordinary_code_is_left_alone() {
    for code in [
        "let token = lexer.next_token();",
        "password: String,",
        "password: string;",
        "self.password = password",
        "password = request.form['password']",
        "if password == other1 {",
        "const secret = process.env.JWT_SECRET2;",
        "token = base64.b64decode(raw)",
        "key: Uint8Array",
        "secret: Uint8Array",
        "API_KEY=${API_KEY}",
        "API_KEY=$OTHER_KEY",
        "password: ${{ secrets.DB }}",
        "postgres://user:${PASSWORD}@db/x",
        "{\"key\": \"user-12345678\"}",
        "\"password\": \"Enter your password\"",
        "TOKEN_URL = \"https://x.test/oauth2/token\"",
        "max_tokens = 40960000",
        "author = \"Model2024abc\"",
        "task-runner-for-0123456789abcdef0123",
        "Bearer authentication is required",
        "http://localhost:8080/a@b",
        "PWD=/home/me",
        "def f(token: OAuth2AccessToken):",
        "Client(api_key=api_key_v2, token=oauth2_token)",
        "password = password1\n",
        "password = hashedPassword\n",
        "    password: SecretString\n",
        "const bypass = \"disabled-mode\"",
        "password: 'required|min:8'",
        "\"jsonwebtoken\": \"^9.0.2-beta1\"",
        "ClientTrafficSecret => \"CLIENT_TRAFFIC_SECRET_0\",",
        "[\"DB_PASSWORD\", \"DB_HOST\"]",
        "Use --password to sign in.",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parse(pem) }",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ] {
        assert_eq!(mask(code), code);
    }
}

#[test]
fn a_private_key_is_one_secret_and_keeps_its_lines() {
    let (begin, end) = (["-----BEGIN RSA PRIVATE", " KEY-----"].concat(), "-----END RSA PRIVATE KEY-----");
    let diff = format!("+{begin}\n+{}\n+{}\n+Zm8=\n+{end}\n", fake("MII", 61), fake("B", 63));
    let mut redactor = Redactor::default();
    let masked = redactor.mask(&diff).into_owned();
    assert_eq!(masked, format!("+{begin}\n+[REDACTED_1]\n+[REDACTED_2]\n+[REDACTED_3]\n+{end}\n"));
    assert_eq!(redactor.count(), 1);
    assert_eq!(redactor.restore(&masked, &masked), diff);
    assert_eq!(mask(&format!("{begin}\n{}", fake("MII", 61))), format!("{begin}\n[REDACTED_1]"));
}

#[test]
fn every_value_in_the_diff_of_a_secret_file_is_masked() {
    let diff = "diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -9,1 +9,1 @@ ABOVE=plain\n-SALT=old\n+SALT=new\n\
                diff --git a/a.py b/a.py\n@@ -1 +1 @@\n+SIZE=big\n";
    let expected = diff.replace("plain", "[REDACTED_1]").replace("old", "[REDACTED_2]").replace("new", "[REDACTED_3]");
    assert_eq!(mask(diff), expected);
}

#[test]
fn other_forms_of_diff_hide_a_secret_file_too() {
    for (diff, value) in [
        ("--- old/.env\t2027\n+++ .env\t2027\n@@ -1 +1 @@\n+SALT=", "new"),
        ("diff --git a/.env b/.env\n@@ -1 +1 @@\nSALT=", "[-a-]{+b+}"),
    ] {
        assert_eq!(mask(&format!("{diff}{value}\nIs it safe?")), format!("{diff}[REDACTED_1]\nIs it safe?"));
    }
}

#[test]
fn our_own_keys_and_values_seen_once_are_masked_anywhere() {
    let variables = [("ACME_TOKEN".into(), "acme4477xyz".into()), ("EDITOR".into(), "vim9000abc".into())].into();
    let mut redactor = Redactor::new(&Environment { variables, ..Environment::default() }, ["shapeless".to_owned()]);
    let texts = ["acme4477xyz vim9000abc shapeless, login(\"k2k2k2k2k2k2\")", "secret = \"k2k2k2k2k2k2\""];
    let expected = ["[REDACTED_1] vim9000abc [REDACTED_2], login(\"[REDACTED_3]\")", "secret = \"[REDACTED_3]\""];
    assert_eq!(redactor.mask_together(texts), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_generated_key_is_masked_whatever_its_alphabet(key in "[A-Za-z0-9]{32}|[a-f0-9]{32}|[A-Za-z0-9][A-Za-z0-9/+_-]{39}") {
        prop_assert_eq!(mask(&format!("call(token={key})")), "call(token=[REDACTED_1])");
    }

    #[test]
    fn restoring_undoes_masking(pieces in prop::collection::vec(prop_oneof![
        "\\PC{0,6}",
        "[a-z0-9]{8,20}",
        prop::sample::select(vec![
            "password", "=", " = ", ": ", "\"", "'", "\n", "sk-", "token", "://u:", "@h", "[REDACTED_1]", "[REDACTED_", "é",
            "-----BEGIN PRIVATE KEY-----", "diff --git a/.env b/.env\n@@ -1 +1 @@", "\n+", "@@ ", "\\", "PASSWORD=",
        ]).prop_map(str::to_owned),
    ], 0..24)) {
        let text = pieces.concat();
        let mut redactor = Redactor::default();
        let masked = redactor.mask(&text).into_owned();
        prop_assert_eq!(redactor.restore(&masked, &masked), text);
    }
}

#[test]
fn a_long_secret_that_repeats_itself_is_masked_in_good_time() {
    let start = std::time::Instant::now();
    assert_eq!(mask(&fake(&"sk-".repeat(14_000), 20)), "[REDACTED_1]");
    assert!(start.elapsed().as_secs() < 60);
}
