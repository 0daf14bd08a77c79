//! The gateway's MCP endpoint, for a bridge from another transport.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};

use crate::{
    client::Client,
    error::{Error, Result},
};

/// Longer than the gateway's own deadlines, so it only ends the wait for one that hangs.
const TIMEOUT: Duration = Duration::from_secs(360);

impl Client {
    /// Posts one JSON-RPC message with these `headers`, and gives the status and the body, whatever
    /// they are. It never retries. `tools` lists further sets of tools, separated by commas.
    pub async fn post_mcp(
        &self,
        tools: &str,
        headers: &[(&str, &str)],
        message: Vec<u8>,
    ) -> Result<(u16, String)> {
        let query = [("tools", Some(tools)), ("tenant", self.tenant.as_deref())];
        let mut request =
            self.http.post(self.endpoint.url(&["mcp"])?).query(&query).timeout(TIMEOUT);
        request = request
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream");
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        let response = self.send(request.body(message)).await?;
        Ok((response.status().as_u16(), response.text().await.map_err(Error::interrupted)?))
    }
}
