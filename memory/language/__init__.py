"""Korean and English text: terms, sentences, periods, chunks and the local encoder."""
