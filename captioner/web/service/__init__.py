"""`captioner serve`: OpenAI's audio API and whisper-asr-webservice's, over models that stay loaded."""
