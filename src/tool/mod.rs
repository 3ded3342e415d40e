//! What runs inside the app.
