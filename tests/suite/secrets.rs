//! No secret file, and no credential that is written into other text, reaches an answer or a copy.

use forge_records::secrets;
use forge_stacks::format_of;
use proptest::prelude::*;

use crate::support::{Repo, seeded};

const PLANTED: &str = "zqxjkvbw";
const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk§\n-----END OPENSSH PRIVATE KEY-----\n";

const SECRET_PATHS: &str = ".env .ENV.local .env-prod .env_test a/prod.env .envrc .dev.vars .dev.vars.staging .npmrc \
    .pypirc .git-credentials .bash_history .psql_history .vault-token .htpasswd id_rsa tls.KEY a.pem a.tfvars \
    terraform.tfstate.backup kubeconfig prod.kubeconfig .kube/config .docker/config.json web.config Web.Release.config \
    client_secret.json Credentials private-key.txt k8s/secrets.yaml secrets/db_password secrets/prod/db.txt \
    db/password.txt api_key .ssh/config";

#[test]
fn secret_paths() {
    let ordinary = ".env.example .env-sample .env.local.sample .environment.ts CredentialService.java secret.ts \
        secrets.md secretary.json key.ts tokens.json credentials/Store.java secrets/pom.xml .docker/Dockerfile \
        mail/reset-password.txt secrets/src/main/resources/application.yml";
    SECRET_PATHS.split(' ').for_each(|path| assert!(secrets::is_secret_path(path), "{path}"));
    ordinary.split(' ').for_each(|path| assert!(!secrets::is_secret_path(path), "{path}"));
}

#[test]
fn secret_files_are_neither_shown_nor_copied_and_unknown_ones_give_no_words() {
    let repo = Repo::new(&[("deploy.md", "How to deploy")]);
    let clean = repo.sh("forge-scan --input-digest").ok();
    SECRET_PATHS.split(' ').for_each(|path| repo.write(path, format!("deploy {PLANTED}")));
    let key = KEY.replace('§', PLANTED);
    ["deploy", "ci/deploy.txt"].iter().for_each(|path| repo.write(path, &key));
    repo.write("account.json", serde_json::json!({"deploy": key}).to_string());
    assert_eq!(repo.sh("forge-scan --input-digest").ok(), clean, "a copy of the tree holds what it held");

    [".toolrc", "deploy.cache", "config/deploy"].iter().for_each(|path| repo.write(path, format!("deploy {PLANTED}")));
    assert_eq!(repo.sh("forge-scan -r --jq 'select(.type == \"file\") | .path'").ok(), "deploy.md\n");
    let packet = repo.sh("forge-pack --source deploy").ok();
    assert!(packet.contains("How to deploy") && !packet.contains(PLANTED), "{packet}");
}

#[test]
fn credentials_in_other_text_are_hidden() {
    for (path, text) in [
        ("Dockerfile", "FROM a\nRUN mysql -uroot -p§ < a.sql"),
        ("Dockerfile", "FROM a\nRUN curl -u me:§ https://example.org"),
        ("Dockerfile", "FROM a\nRUN npm ci \\\n && docker login -u me -p § example.org"),
        ("Dockerfile", "FROM a\nRUN echo root:§ | chpasswd; htpasswd -b users me §"),
        ("Dockerfile", "FROM a\nRUN A=b sshpass -p § true && npm config set a §"),
        ("Dockerfile", "FROM a\nRUN tool 'a && npm §'\nCMD [\"redis-cli\", \"-a\", \"§\"]"),
        ("account.json", r#"{"login": "correct § battery"}"#),
        ("web/package.json", r#"{"config": {"login": "correct § battery"}}"#),
        ("App.csproj", "<Project><SigningPhrase>§</SigningPhrase></Project>"),
        ("deploy.sh", "export AWS_SECRET_ACCESS_KEY=§\nPGPASSWORD='§' psql\nmysqldump -p§ shop | gzip"),
        ("deploy.sh", "curl -u me:§ x; docker login -p § x; tool --api-key § --password=§"),
        ("Makefile", "a:\n\tcurl -H \"Authorization: Bearer §7\" https://me:§@example.org/?token=§"),
        ("README.md", &format!("Use this key:\n{KEY}")),
        ("build.gradle", "storePassword '§'\ncredentials { password = \"§\" }"),
        ("settings.py", "SECRET_KEY = '§'\nDATABASES = {'PASSWORD': '§'}\napi_key: str = f\"§\""),
        ("wp-config.php", "define('DB_PASSWORD', '§'); $a = ['token' => '§'];"),
        ("schema.sql", "CREATE ROLE shop PASSWORD '§';"),
        ("A.java", "class A { String password = \"§ §\"; void a() { source.setPassword(\"§\"); } }"),
        ("a.ts", "login('ghp_§0123456789AB'); fetch('https://hooks.example.com/services/T0/§9')"),
        ("a.ts", &format!("const pem = {:?}", KEY)),
    ] {
        let text = text.replace('§', PLANTED);
        let shown = format_of(path).searchable_text(&text);
        assert!(!shown.contains(PLANTED) && shown.len() == text.len(), "{path}:\n{shown}");
    }
}

#[test]
fn code_about_credentials_stays_as_it_is() {
    for (path, text) in [
        (
            "a.ts",
            "const TOKEN_URL = '/auth/token', labels = {password: 'Enter your password', title: 'Basic settings'}",
        ),
        ("a.ts", "const token = `${prefix}abc`; get('token'); routes = {resetPassword: '/reset'}; key = 'name'"),
        ("a.vue", "<Form :password=\"form.password\" :token=\"token\" type=\"password\" />"),
        (
            "A.java",
            "pem.replace(\"-----BEGIN PRIVATE KEY-----\", \"\").replaceAll(\"-----END PRIVATE KEY-----\", \"\");",
        ),
        ("a.py", "connect(password=password)\nSECRET_KEY = os.environ['SECRET_KEY']"),
        (
            "a.sh",
            "mkdir -p build && mysql -p$PASSWORD\nexport TOKEN=\"$(cat file)\"\ngit clone ssh://git@example.org/a",
        ),
        ("Dockerfile", "FROM a\nRUN apt-get install -y curl \\\n && mkdir -p /app\nCMD [\"node\", \"server.js\"]"),
        ("locales/pt-BR/shop.json", "{\"greeting\": \"Bem-vindo de volta\"}"),
    ] {
        assert_eq!(format_of(path).searchable_text(text), text);
    }
}

#[test]
fn masking_moves_nothing() {
    let piece = prop::sample::select(
        &["token", "=", " ", "\"", "'", "é", "\n", "://", "@", ":", "/", "?", "-p", "mysql", KEY][..],
    );
    seeded(2000, prop::collection::vec(piece, 0..24), |pieces| {
        let text = pieces.concat();
        let masked = secrets::mask(&text, secrets::Syntax::Any);
        assert_eq!(masked.len(), text.len());
        assert!(masked.bytes().zip(text.bytes()).all(|(now, then)| now == then || (now == b'*' && then != b'\n')));
    });
}

/// Search terms are hashed, but those of a key's short parts could be guessed one by one.
#[test]
fn a_key_gives_no_words() {
    let facts = |key: &str| forge_parse::Format::TEXT.parse(format!("use {key} here").as_bytes()).terms.to_vec();
    assert_eq!(facts("aB3dE5fG7hJ9kL1mN2pQ4rS6"), facts("zY8xW6vU4tS2rQ9pN7mL5kJ3"));
}
