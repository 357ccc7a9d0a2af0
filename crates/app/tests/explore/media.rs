//! Images.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0";
const ENCODED: &str = "iVBORw0KGgoA";

#[test]
fn an_image_goes_in_each_formats_own_shape_with_the_type_of_its_content() {
    let url = format!("data:image/png;base64,{ENCODED}");
    let parts = [
        json!({ "type": "image_url", "image_url": { "url": url } }),
        json!({ "type": "input_image", "image_url": url, "detail": "auto" }),
        json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": ENCODED } }),
    ];
    for (vendor, part) in FORMATS.into_iter().zip(parts) {
        let api = ModelApi::answering("A button.");
        let home = seated(&api, vendor);
        home.write("ui/shot.jpg", PNG);
        assert_eq!(ask(&home, &["-f", "ui/shot.jpg"])["notes"], Value::Null);
        let request = api.only_request();
        assert_eq!(request.body.get("input").unwrap_or(&request.body["messages"])[0]["content"][1], part);
        assert_has(request.all_text(), &["ui/shot.jpg", "Is it sound?"]);
    }
}

#[test]
fn a_seat_that_cannot_see_is_named_and_told() {
    let api = ModelApi::start(|request: &Request| match request.all_text().contains(ENCODED) {
        true => Reply::error(404, "error", "No endpoints found that support image input"),
        false => Reply::text("I cannot tell."),
    });
    let home = seated(&api, "openrouter");
    home.write("shot.png", PNG);
    assert_has(home.run(&["ask", "-f", "shot.png", "Is it right?"]).success().stdout, &["cannot see images"]);
    assert_has(api.requests()[1].all_text(), &["\"shot.png\" cannot be shown"]);
}

#[test]
fn an_image_past_the_limit_is_refused_before_anything_is_sent() {
    let api = ModelApi::answering("Fine.");
    let home = seated(&api, "openrouter");
    home.write("huge.png", [PNG, &vec![0; 5 << 20]].concat());
    assert_has(home.run(&["ask", "-f", "huge.png", "?"]).stderr, &["huge.png", "5.0 MiB"]);
    assert!(api.requests().is_empty());
}
