<author lang="en">
	<documents>
		<document><![CDATA[Grand soft day in Galway, so naturally I left the umbrella at home ☔]]></document>
		<document><![CDATA[Mam has rung three times to ask if the immersion is off 😂]]></document>
		<document><![CDATA[Such craic at my sister's hen in Kilkenny, love you girls 💕]]></document>
		<document><![CDATA[The Luas was jammers again. Dublin, I love you, but why]]></document>
		<document><![CDATA[New dress, new nails, no notion how I'll pay the rent 💅]]></document>
		<document><![CDATA[Yer man next door is giving out about the bins again]]></document>
		<document><![CDATA[Tea and the Late Late with my hubby, sure what else would you be at ❤️]]></document>
	</documents>
</author>
