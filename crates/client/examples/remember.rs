//! Stores a note, then recalls it. It reads `COMMONPLACE_URL` and `COMMONPLACE_TOKEN`.

use std::{env, error::Error};

use commonplace_client::{
    Client,
    api::{Change, SearchInput, Transaction},
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (url, token) = (env::var("COMMONPLACE_URL")?, env::var("COMMONPLACE_TOKEN")?);
    let client = Client::new(url.parse()?, Some(&token))?;

    let note = Change::write("notes", "kiln.md", "# Kiln\n\nFire slowly up to 600 °C.\n");
    client.transact(&Transaction::new(vec![note])).await?;

    let query = SearchInput { q: "firing".into(), ..SearchInput::default() };
    for hit in client.search(&query, None).await?.value.hits {
        println!("{}/{} {:.2}", hit.bundle, hit.path, hit.score);
    }
    Ok(())
}
