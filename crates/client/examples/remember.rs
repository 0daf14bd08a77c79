//! Remembers a fact, then recalls it. It reads `COMMONPLACE_URL` and `COMMONPLACE_TOKEN`.

use std::{env, error::Error};

use commonplace_client::{
    Client,
    api::{ContextInput, Fact},
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (url, token) = (env::var("COMMONPLACE_URL")?, env::var("COMMONPLACE_TOKEN")?);
    let client = Client::new(url.parse()?, Some(&token))?;

    let note = client.remember(&Fact::new("Fire the kiln slowly up to 600 °C.")).await?.value;
    println!("remembered as {}", note.id);

    let question = ContextInput { q: "firing".into(), ..ContextInput::default() };
    for passage in client.context(&question, None).await?.value.passages {
        println!("{}\n{}", passage.heading(), passage.text);
    }
    Ok(())
}
