// Starts the page that holds its own captions.

loadContent(JSON.parse(byId("content").textContent));
const review = new Review();
review.stage.setLook();
review.show();
if (content.source) review.recording.openLinked(content.source);
else
  review.recording.say(
    content.sourceWarning || "This page was made without a recording, so the captions play on their own.",
  );
