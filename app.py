"""The dashboard's entry point: `fraudlab app`, or `streamlit run app.py`."""

from fraudlab.ui.navigation import current_page

current_page().run()
